"""Updates on a standalone Spark cluster. They share one, so they stand in one file."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime, timezone
from decimal import Decimal
from functools import partial

import pytest
from packaging.requirements import Requirement
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructType

from assay.engine import map_in_arrow
from assay.engine.cluster import workers
from assay.engine.engine import Engine
from assay.engine.tasks import rows_from
from assay.errors import UsageError
from assay.logical import build
from assay.logical.keys import comparables, exact_hash
from lake.shop import day, files_holding, state
from sandbox import Sandbox, landing_table

pytestmark = pytest.mark.spark

COLUMNS = """id INT, k STRING, d DATE, ts TIMESTAMP, x DOUBLE, amount DECIMAL(9,2),
    tags ARRAY<STRING>, m MAP<STRING, INT>, s STRUCT<a: INT>, op STRING"""
SHOP = """
    from tools.text import shout
    spark.udf.register("shout", shout)

    @dlt.table(partition_cols=["k"])
    @dlt.expect_or_drop("positive", "amount > 0")
    def clean():
        return dlt.read_stream("raw").where("id < 90").dropDuplicates(["k", "ts", "x"])

    @dlt.table
    def totals():
        return dlt.read("clean").groupBy("k", "d").agg(
            F.sum("amount").alias("total"), F.max("x").alias("most"), F.expr("shout(k) AS loud"))

    dlt.create_streaming_table("history")
    dlt.apply_changes(target="history", source="raw", keys=["id"], sequence_by="ts",
                      apply_as_deletes="op = 'D'", stored_as_scd_type=2)
"""
ODD = "a b/c%20=d:é+#?"


def sale(number, k, ts, x=1.5, amount=1, op="U"):
    nested = {"tags": ["t", None], "m": {"n": number}, "s": {"a": number}}
    values = {"id": number, "k": k, "d": ts[:10], "ts": ts, "x": x, "amount": amount, "op": op}
    return {**values, **nested}


OLD, NEW = "1500-02-20 10:00:00.123456", "2026-03-01 10:00:00"
DELIVERIES = [
    [sale(1, ODD, OLD), sale(2, None, NEW), sale(3, "z", NEW, x="NaN"), sale(4, "z", NEW)],
    [sale(1, ODD, NEW), sale(5, ODD, OLD), sale(6, "z", NEW, x="NaN"), sale(7, None, NEW, x="NaN")],
    [sale(8, ODD, NEW), sale(2, None, NEW, x=7.0), sale(4, "z", OLD, amount=-1), sale(99, "", OLD)],
    [sale(1, ODD, "2026-03-01 11:00:00", op="D"), sale(9, None, NEW, x=7.0)],
]


def contents(box, *tables):
    parts = [part for table in tables for part in (table, f"quarantine({table})")]
    return {part: box.sql(f"SELECT * FROM {part}") for part in parts}


def accounts(result):
    return [{**table, "seconds": 0} for table in json.loads(result.out)[0]["tables"]]


def test_a_lake_moves_between_the_engines(tmp_path, url):
    moved, stayed = Sandbox(tmp_path / "a b%20[1]*#é"), Sandbox(tmp_path / "stayed")
    for box in (moved, stayed):
        box.write("tools/text.py", "def shout(t):\n    import marks\n    return f'{t}{marks.END}'")
        box.write("marks.py", "END = '!'")
        box.pipeline(landing_table(COLUMNS, form="json"), SHOP)
    spark = f"{url}/;x-api-key=top-secret-key=="
    for number, records in enumerate(DELIVERIES, 1):
        done = []
        for box, engine in [(moved, "embedded" if number % 2 else spark), (stayed, "embedded")]:
            box.land(f"{number}.json", *records, "{broken")
            done.append(box.run("--engine", engine, "--now", day(number), "--format", "json"))
        assert accounts(done[0]) == accounts(done[1])
    tables = ("raw", "clean", "totals", "history")
    assert contents(moved, *tables) == contents(stayed, *tables)
    assert moved.sql("SELECT id FROM quarantine(clean)") == [(4,), (5,), (6,), (8,), (9,)]
    assert moved.sql("SELECT id FROM clean WHERE x > 100") == [(3,), (7,)]
    assert all("ts" in file.low for file in state(moved, "clean").files_of())
    lake = moved.root / ".assay"
    assert not [*lake.rglob("*.crc"), *lake.rglob("_SUCCESS"), *files_holding(lake, "top-secret")]


def test_stored_hashes_are_the_same_on_both_engines(engine, url):
    time = datetime(1500, 2, 20, 1, 2, 3, 456789)
    values = {
        "TINYINT": [-1, 0],
        "SMALLINT": [-1, 0],
        "INT": [-1, 0],
        "BIGINT": [-1, 1 << 62],
        "FLOAT": [-0.0, 0.1, float("nan")],
        "DOUBLE": [-0.0, 0.1, float("nan")],
        "BOOLEAN": [True, False],
        "STRING": ["", "é" * 40],
        "BINARY": [b"", b"\xff"],
        "DECIMAL(9,2)": [Decimal("-1.50")],
        "DECIMAL(38,12)": [Decimal("1e-12"), Decimal("-1e20"), Decimal(0)],
        "DATE": [date(1500, 2, 20)],
        "TIMESTAMP": [time.replace(tzinfo=timezone.utc)],
        "TIMESTAMP_NTZ": [time],
        "ARRAY<DOUBLE>": [[], [None, 1e22, 1e-7]],
        "STRUCT<a: STRING, b: DATE, c: DECIMAL(38,2)>": [("é\n", date(2026, 3, 1), Decimal(1))],
        "ARRAY<STRUCT<t: TIMESTAMP_NTZ, c: DECIMAL(20,2)>>": [[(time, Decimal(-1)), None]],
        "MAP<STRING, INT>": [{"a": 1, "b": None}],
    }
    rows = [(n, *([*each, None, None, None][n] for each in values.values())) for n in range(4)]
    kinds = ", ".join(f"`{kind}` {kind}" for kind in values)
    frame = engine.spark.createDataFrame(rows, f"n INT, {kinds}")
    hashes = [build.alias(exact_hash(comparables(frame.schema, [kind])), kind) for kind in values]
    plan = build.select(frame._plan.plan(engine.spark.client), ["n", *hashes])
    with closing(Engine(url=url)) as spark:
        theirs = spark.collect(plan).sort_by("n").to_pydict()
    assert engine.collect(plan).sort_by("n").to_pydict() == theirs


def test_what_the_workers_lack_is_named_before_anything_lands(box, url, monkeypatch):
    box.pipeline(landing_table("id INT"))
    box.land("1.csv", "1")
    more = [*workers.requirements(), Requirement("absent-package>=1"), Requirement("pyarrow>=999")]
    with monkeypatch.context() as patch:
        patch.setattr(workers, "requirements", lambda: more)
        said = box.run("--engine", url, code=2).said
    assert "pip install 'absent-package>=1' 'pyarrow>=999'" in " ".join(said.split())
    with monkeypatch.context() as patch:
        patch.setattr(map_in_arrow, "PYTHON", "3.1")
        assert "workers run Python 3." in box.run("--engine", url, code=2).said
    assert not list(box.root.glob(".assay/default/**/*.parquet"))


def test_the_workers_are_told_the_endpoints_and_no_credentials(url, monkeypatch):
    monkeypatch.setenv("GOOGLE_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", "hush")
    code = """[__import__("pyarrow").record_batch({"seen": [
        v for k, v in __import__("os").environ.items() if k.startswith("GOOGLE_")]})]"""
    with closing(Engine(url=url)) as spark:
        assert spark.cores == 2
        rows = rows_from(spark, [partial(eval, code, {})], StructType().add("seen", "string"))
        seen = spark.collect(rows)["seen"].to_pylist()
    assert "http://127.0.0.1:9" in seen
    assert "hush" not in seen


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")  # noqa: PTH112
def test_a_folder_that_only_this_process_sees_is_refused(box, url, monkeypatch):
    monkeypatch.chdir(box.root)
    box.write("assay.yml", "paths: {/landing: /proc/self/cwd/landing}")
    box.pipeline(landing_table("id INT"))
    box.land("1.csv", "1")
    assert "cannot read /proc/self/cwd/landing/1.csv" in box.run("--engine", url, code=2).said
    with closing(Engine(url=url)) as spark, pytest.raises(UsageError, match="cannot write to"):
        spark.write(build.empty(box.spark.range(1).schema), "file:///proc/self/cwd/lake/part/")


def test_mistakes_are_named_as_on_the_embedded_engine(box, url):
    for step, words in [
        ('select("di")', ["pipeline.py:", "There is no column `di`", "Known: id."]),
        ('selectExpr("nothing(id) AS n")', ["pipeline.py:", "`nothing` is unknown"]),
        ('select(F.udf(lambda n: 1 // n, "int")("id").alias("n"))', ["ZeroDivisionError"]),
    ]:
        box.pipeline(f"@dlt.table\ndef numbers(): return spark.range(1).{step}")
        said = box.run("--engine", url, code=1 if "udf" in step else 2).said
        assert all(word in said for word in words), said
        assert "org.apache.spark" not in said


def test_a_session_that_has_ended_leaves_the_cluster_fit_for_others(tmp_path, url):
    """Each session runs one task, so one executor never sees its module, and one sees two."""
    setting = "spark.sql.artifact.isolation.enabled"
    for word in ("first", "second", "third"):
        (tmp_path / "wording.py").write_text(f"WORD = {word!r}")
        with pytest.MonkeyPatch.context() as patch, closing(Engine(url=url)) as spark:
            patch.syspath_prepend(tmp_path)
            assert spark.spark.conf.get(setting) == "false"
            say = F.udf(lambda _: __import__("wording").WORD, StringType(), useArrow=False)
            rows = spark.spark.range(0, 1, 1, 1).select(say("id").alias("word"))
            assert spark.collect(rows._plan.plan(spark.spark.client))["word"][0].as_py() == word
        with closing(Engine(url=url)) as other:
            both = other.spark.range(0, 2, 1, 2)
            on_both = both.mapInArrow(lambda batches: batches, both.schema, barrier=True)
            assert sorted(row.id for row in on_both.collect()) == [0, 1]


TRAPS = """
    import os, pathlib, time

    def first_time(name):
        mark = pathlib.Path({folder!r}, name)
        if mark.exists():
            return False
        mark.with_suffix(".new").write_text(str(os.getsid(0)))
        mark.with_suffix(".new").rename(mark)
        return True

    @F.udf("int")
    def stalls(n):
        if n == 39_000 and first_time("stalled"):
            time.sleep(120)
        return n

    @F.udf("int")
    def fails(n):
        if n == 15_000 and first_time("failed"):
            raise OSError("a passing fault")
        return n

    @dlt.table
    def raw():
        rows = spark.readStream.schema("id INT, k INT").json("/landing")
        return rows.withColumn("id", stalls("id"))

    @dlt.table
    @dlt.expect_or_drop("not_round", "id % 1000 > 0")
    def clean(): return dlt.read_stream("raw").withColumn("id", fails("id"))

    @dlt.table
    def totals(): return dlt.read("clean").groupBy("k").agg(F.sum("id").alias("total"))
"""


def test_a_killed_worker_and_a_failed_task_repeat_no_rows(tmp_path, cluster):
    """It stands last, as it leaves the cluster with one worker."""
    hit, spared = Sandbox(tmp_path / "hit"), Sandbox(tmp_path / "spared")
    for box in (hit, spared):
        box.pipeline(TRAPS.format(folder=str(tmp_path)))
        for file in range(4):
            records = [{"id": n, "k": n % 7} for n in range(file * 10_000, (file + 1) * 10_000)]
            box.land(f"{file}.json", *records[:5], "{broken", *records[5:])

    def kill_the_stalled_worker(update):
        while not (tmp_path / "stalled").exists() and not update["ended"]:
            time.sleep(0.1)
        worker = int((tmp_path / "stalled").read_text())
        assert worker in cluster.workers
        os.killpg(worker, signal.SIGKILL)

    update, options = {"ended": False}, ("--now", day(1), "--format", "json")
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_the_stalled_worker, update)
        try:
            done = hit.run("--engine", cluster.url, *options)
        finally:
            update["ended"] = True
        killing.result()
    assert (tmp_path / "failed").exists()
    assert accounts(done) == accounts(spared.run(*options))
    assert contents(hit, "raw", "clean", "totals") == contents(spared, "raw", "clean", "totals")
    assert hit.sql("SELECT count(*), count(DISTINCT id) FROM raw") == [(40_000, 40_000)]
