"""Sail reads its limits once, so each limit needs a process of its own."""

import os
import subprocess
import sys
import tempfile
import time

import pytest

from assay.engine.embedded import stalls
from assay.errors import UpdateError

# The groups take several times the limit.
GROUPED = """
    @dlt.table
    def totals():
        key = F.concat(F.lit("k" * 200), F.col("id") % 400_000)
        groups = spark.range(800_000).groupBy(key.alias("key")).agg(F.sum("id").alias("total"))
        return groups.agg(F.count("key"), F.min("total"), F.max("total")).toDF("n", "low", "high")
"""


def run(box, **variables):
    program = [sys.executable, "-c", "from assay.cli.main import main; main()", "-C", box.root]
    # Several partitions can halt as they spill, and an engine in this process has set a limit.
    others = {name: value for name, value in os.environ.items() if not name.startswith("SAIL_")}
    variables |= {**others, "SAIL_EXECUTION__DEFAULT_PARALLELISM": "1"}
    command = [*program, "run"]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)


def test_work_past_the_limit_spills_to_disk(box):
    box.write("assay.yml", "memory: 64MB")
    box.pipeline(GROUPED)
    with_no_disk = run(box, SAIL_RUNTIME__TEMPORARY_FILES__MAX_SIZE="0")
    assert with_no_disk.returncode == 1
    assert "memory" in with_no_disk.stderr.lower()
    done = run(box)
    assert done.returncode == 0, done.stderr
    assert box.sql("SELECT * FROM totals") == [(400_000, 400_000, 1_199_998)]


def test_an_idle_query_is_stopped_only_if_it_has_spilt(tmp_path, monkeypatch):
    monkeypatch.setattr(stalls, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(time, "process_time", lambda: 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    watch = stalls.StallWatch()
    watch.check()
    spill = tmp_path / ".tmpA" / ".tmpB"
    spill.parent.mkdir()
    spill.touch()
    os.utime(spill, (time.time() + 1,) * 2)
    with pytest.raises(UpdateError, match="came to a halt"):
        watch.check()
