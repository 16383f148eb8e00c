"""`late_rows: quarantine` keeps out the rows that Structured Streaming drops."""

import random
from datetime import datetime, timedelta

import pytest
from pyspark.sql import functions as F
from pyspark.sql.connect.session import SparkSession

from real_spark import running_spark
from sandbox import landing_table

SCHEMA = "n INT, k STRING, at TIMESTAMP"
QUERIES = {
    "firsts": 'stream.dropDuplicates(["k", "at"])',
    "windows": 'stream.groupBy(F.window("at", "20 minutes"), "k").agg(F.sum("n").alias("n"))',
    "passed": "stream",
}


def strict_pipeline(box):
    box.write("assay.yml", "paths: {/landing: landing}\nlate_rows: quarantine\n")
    box.pipeline(
        landing_table(SCHEMA),
        'stream = dlt.read_stream("raw").withWatermark("at", "10 minutes")',
        *(f"dlt.table(lambda: {query}, name={name!r})" for name, query in QUERIES.items()),
    )


def test_late_rows_stay_out_until_a_replay(box):
    strict_pipeline(box)
    box.land("1.csv", "1,a,2026-03-02 09:05:00", "2,a,2026-03-02 09:40:00")
    box.run()
    box.land(
        "2.csv", "4,a,2026-03-02 09:30:00", "8,a,2026-03-02 09:06:00", "16,a,2026-03-02 09:31:00"
    )
    box.run()
    rejected = "SELECT k, _origin.record, _reject_reason FROM quarantine({})"
    assert box.sql(rejected.format("firsts")) == [("a", 1, "late"), ("a", 2, "late")]
    assert box.sql(rejected.format("windows")) == [("a", 2, "late")]
    assert box.table("passed")["rows"] == 5
    box.assay("set-aside", "--where", "n = 1", "--reason", "so that its window is computed again")
    assert box.sql("SELECT minute(window.start), n FROM windows") == [(20, 20), (40, 2)]
    box.run("--full-refresh", "windows")
    assert box.sql("SELECT minute(window.start), n FROM windows") == [(0, 8), (20, 20), (40, 2)]
    assert box.sql(rejected.format("windows")) == []


def test_rows_that_are_rejected_or_filtered_are_late_and_move_the_watermark_like_others(box):
    box.pipeline(
        landing_table(SCHEMA),
        """
        firsts = dlt.read_stream("raw").withWatermark("at", "10 minutes").dropDuplicates(["k"])
        dlt.table(lambda: firsts.where("n > 0"), name="filtering")

        @dlt.table
        @dlt.expect_or_drop("positive", "n > 0")
        def rejecting(): return firsts
        """,
    )
    box.land("1.csv", "1,a,2026-03-02 09:00:00", "0,b,2026-03-02 10:00:00")
    box.run()
    late = ["2,a,2026-03-02 09:30:00", "0,c,2026-03-02 09:40:00", "3,d,2026-03-02 09:50:00"]
    box.land("2.csv", *late, "4,e,2026-03-02 09:51:00")
    counts = {table["table_name"]: table["rows_late"] for table in box.json("run")[0]["tables"]}
    assert counts == {"raw": 0, "filtering": 3, "rejecting": 3}


@pytest.mark.spark
def test_the_rows_are_those_of_structured_streaming(box):
    strict_pipeline(box)
    chance = random.Random(0)
    with running_spark() as url:
        spark = SparkSession(url)
        stream = spark.readStream.schema(SCHEMA).csv(str(box.root / "landing"))
        scope = {"stream": stream.withWatermark("at", "10 minutes"), "F": F}
        # The last batch only closes Spark's windows.
        for batch, reach in enumerate([40, 70, 100, 2000]):
            minutes = [reach - 5 * chance.randrange(14) for _ in range(30)]
            times = (datetime(2026, 3, 2, 9) + timedelta(minutes=minute) for minute in minutes)
            lines = (f"{100 * batch + n},{chance.choice('ab')},{at}" for n, at in enumerate(times))
            box.land(f"{batch}.csv", *lines)
            box.run()
            for name in ("firsts", "windows"):
                writer = eval(QUERIES[name], scope).writeStream.trigger(availableNow=True)
                writer.option("checkpointLocation", str(box.root / f"{name}-state"))
                writer.start(str(box.root / name), format="parquet").awaitTermination()
        for name, columns in (
            ("firsts", ["k", "string(at)"]),
            ("windows", ["string(window.end)", "k", "n"]),
        ):
            closed = "at IS NOT NULL" if name == "firsts" else "window.end < '2026-03-03'"
            theirs = spark.read.parquet(str(box.root / name)).where(closed).selectExpr(*columns)
            ours = box.sql(f"SELECT {', '.join(columns)} FROM {name} WHERE {closed}")
            assert ours == sorted(map(tuple, theirs.collect()), key=repr)
        spark.stop()
    late = dict(box.sql("SELECT table_name, sum(rows_late) FROM ledger() GROUP BY 1"))
    assert late["firsts"] > late["windows"] > late["passed"] == 0
