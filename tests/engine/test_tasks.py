import subprocess
import sys

# A process of its own, since one that hangs with the GIL held cannot be stopped from within.
SLOW_CONSUMER = """
import time
from functools import partial

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.engine import map_in_arrow
from assay.engine.engine import Engine
from assay.engine.tasks import rows_from
from assay.logical import build

def slowly(batches):
    for batch in batches:
        time.sleep(0.002)
        yield batch

engine, schema = Engine(), StructType().add("id", "long")
many = partial(iter, [pa.record_batch({"id": [number]}) for number in range(100)])
plan = map_in_arrow.over_numbers(slowly, schema, 1, 1)
plan.map_partitions.func.function_name = "slowly"
plan.map_partitions.input.CopyFrom(rows_from(engine, [many, many], schema))
print(engine.count(plan), engine.count(build.limit(plan, 3)))
"""


def test_readers_that_run_far_ahead_of_a_python_function_end():
    done = subprocess.run(
        [sys.executable, "-c", SLOW_CONSUMER], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["200", "3"], done.stderr
