"""Rows made by our own Python code, which the engine's workers run."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.engine import map_in_arrow
from assay.engine.cluster.on_worker import run_tasks
from assay.engine.engine import Engine
from assay.logical import build
from assay.logical.tree import Relation

Task = Callable[[], Iterator[pa.RecordBatch]]


def rows_from(engine: Engine, tasks: Sequence[Task], schema: StructType) -> Relation:
    """The batches that the tasks yield. Tasks are pickled, run side by side, and may run twice.

    A Python data source will not do. Sail keeps the GIL while such a source waits for its reader,
    which may need it. Spark starts Python on the driver each time that the plan is analyzed.
    """
    run = partial(run_tasks, [pickle.dumps(task) for task in tasks])
    if not engine.cluster:
        return map_in_arrow.over_numbers(run, schema, len(tasks), len(tasks))
    # Without the hint, Spark takes the rows to be as few as the tasks, and would broadcast them.
    return build.hint(engine.cluster.workers.mapped(run, schema, len(tasks)), "merge")
