import json

import duckdb
import pytest
from deltalake import DeltaTable

from assay.runner.sinks import sender
from sandbox import landing_table

RAW = landing_table("id INT, n INT")
DELTA = 'dlt.create_sink("out", "delta", {"path": "/out/t"})'
CALLED = """
    @dlt.foreach_batch_sink(name="calls")
    def note(rows, batch_id):
        import json, os
        if os.path.exists("down"):
            raise ConnectionError("the service is down")
        with open("calls.json", "a") as file:
            print(json.dumps([batch_id, [row.id for row in rows.collect()]]), file=file)
"""
WINDOWS = """
    def per_window():
        return (
            dlt.read_stream("raw").withWatermark("at", "5 minutes")
            .groupBy(F.window("at", "10 minutes").alias("w")).count()
            .select(F.minute("w.start").alias("minute"), "count")
        )
"""


class Crash(BaseException):
    pass


@pytest.fixture
def box(box):
    box.write("assay.yml", "paths: {/landing: landing, /out: out}")
    return box


def flow(target, query='dlt.read_stream("raw")'):
    return f"""
        @dlt.append_flow(target={target!r})
        def to_{target}():
            return {query}
    """


def written(box, folder="out/t"):
    rows = DeltaTable(box.root / folder).to_pyarrow_dataset().to_table().to_pylist()
    return sorted(tuple(row.values()) for row in rows)


def calls(box):
    return [tuple(json.loads(line)) for line in (box.root / "calls.json").read_text().splitlines()]


def crash_once(monkeypatch, box, step):
    def crash(*arguments):
        raise Crash

    with monkeypatch.context() as patched, pytest.raises(Crash):
        patched.setattr(sender, step, crash)
        box.run()


def test_a_delta_sink_gets_each_row_once_across_crashes(box, monkeypatch):
    box.pipeline(RAW, DELTA, flow("out"))
    box.land("1.csv", "1,1", "1,1")
    crash_once(monkeypatch, box, "_send_batch")
    assert box.table("raw")["rows"] == 2
    assert not (box.root / "out").exists()

    crash_once(monkeypatch, box, "save_progress")
    box.land("2.csv", "2,1")
    box.run()
    assert written(box) == [(1, 1), (1, 1), (2, 1)]
    assert [table["name"] for table in box.json("tables")] == ["raw"]

    assert "3 rows sent" in box.run("--full-refresh", "raw").said
    assert len(written(box)) == 6


@pytest.mark.parametrize("form", ["parquet", "json", "csv"])
def test_a_sink_of_files_holds_each_row_once_after_a_crash(box, monkeypatch, form):
    box.pipeline(RAW, DELTA.replace("delta", form), flow("out"))
    box.land("1.csv", "1,1", "1,1")
    crash_once(monkeypatch, box, "save_progress")
    box.land("2.csv", "2,1")
    box.run()
    rows = duckdb.execute(f"FROM '{box.root}/out/t/*.{form}' ORDER BY ALL").fetchall()
    assert rows == [(1, 1), (1, 1), (2, 1)]


def test_a_function_gets_a_batch_again_until_it_has_taken_it(box, monkeypatch):
    box.pipeline(RAW, CALLED, flow("calls"))
    box.land("1.csv", "3,1", "1,1", "2,1")
    crash_once(monkeypatch, box, "save_progress")

    down = box.write("down", "")
    box.land("2.csv", "4,1")
    said = box.run(code=1).said
    assert "The sink `calls` is behind. ConnectionError" in said
    assert box.table("raw")["rows"] == 4
    assert "calls" in box.assay("status", code=1).said

    down.unlink()
    box.run()
    box.run("--full-refresh", "calls")
    assert calls(box) == [(0, [3, 1, 2]), (0, [3, 1, 2]), (1, [4]), (0, [3, 1, 2, 4])]
    box.assay("status")


def writing(*lines):
    body = "".join(f"\n            {line}" for line in lines)
    return f"""
        @dlt.foreach_batch_sink(name="out")
        def save(rows, batch_id):{body}
    """


def test_a_function_writes_tables_and_files(box, monkeypatch):
    box.write("assay.yml", "paths: {/landing: landing, /out: out}\ntables: {last: out/last}")
    function = writing(
        'once = rows.write.mode("append").options(txnAppId="a", txnVersion=batch_id)',
        'once.partitionBy("N").save("/out/t")',
        'rows.groupBy("n").count().write.mode("overwrite").saveAsTable("last")',
        'rows.select("id").write.mode("append").json("/out/lines")',
    )
    box.pipeline(RAW, function, flow("out"))
    box.land("1.csv", "1,1", "2,")
    crash_once(monkeypatch, box, "save_progress")
    box.land("2.csv", "3,5")
    box.run()
    assert written(box) == [(1, 1), (2, None), (3, 5)]
    assert written(box, "out/last") == [(5, 1)]
    lines = "".join(file.read_text() for file in (box.root / "out/lines").iterdir()).split()
    assert sorted(json.loads(line)["id"] for line in lines) == [1, 1, 2, 2, 3]


def test_a_new_batch_with_a_used_number_is_not_dropped_as_a_repeat(box):
    box.write("assay.yml", "paths: {/landing: landing, /out: out}")
    line = 'rows.write.options(txnAppId="{}", txnVersion=batch_id).save("/out/t", mode="append")'
    box.pipeline(RAW, writing(line.format("a")), flow("out"))
    box.land("1.csv", "1,1")
    box.run()
    box.land("2.csv", "2,2")
    assert "another `txnAppId`" in box.run("--full-refresh-all", code=1).said
    box.pipeline(RAW, writing(line.format("b")), flow("out"))
    box.run()
    assert written(box) == [(1, 1), (1, 1), (2, 2)]


def test_a_function_is_refused_a_write_that_would_do_harm(box):
    box.write("assay.yml", "paths: {/landing: landing, /out: out, /lake: .assay}")
    box.land("1.csv", "1,1")
    refusals = {
        'rows.write.save("/prod/t")': "/prod/t is not mapped",
        'rows.write.save("/lake/default/raw")': "overlaps this pipeline's tables",
        'rows.write.saveAsTable("raw")': "is a table of this pipeline",
        'rows.write.save("/out/t")': "already exists",
        'rows.write.mode("append").csv("/out/t")': "is a Delta table",
        'rows.write.option("replaceWhere", "n = 1").save("/out/t", mode="overwrite")': "option",
        'rows.selectExpr("id / 2 AS id", "n").write.save("/out/t", mode="append")': "`id` as int",
    }
    tries = [f"try: {call}\n            except Exception as e: print(e)" for call in refusals]
    box.pipeline(RAW, writing('rows.write.save("/out/t")', *tries), flow("out"))
    said = box.run().said
    assert [message for message in refusals.values() if message not in said] == []
    assert written(box) == [(1, 1)]


def test_nothing_is_sent_unless_it_is_published(box):
    audit = """
        @assay.audit
        def small():
            return spark.sql("SELECT * FROM clean WHERE n > 9")

        @dlt.table
        def clean():
            return dlt.read_stream("raw")
    """
    box.pipeline(RAW, DELTA, audit, flow("out", 'dlt.read_stream("clean")'))
    box.land("1.csv", "1,10")
    box.run(code=1)
    assert not (box.root / "out").exists()


def test_a_row_that_is_only_computed_again_is_not_sent_again(box):
    pairs = 'dlt.read_stream("raw").join(dlt.read_stream("raw").toDF("n", "m"), "n")'
    box.pipeline(RAW, DELTA, flow("out", f'{pairs}.select("id", "m")'))
    box.land("1.csv", "1,2", "2,7")
    box.run()
    box.land("2.csv", "1,2", "7,8")
    box.run()
    assert written(box) == [(1, 7), (1, 7), (2, 8)]


def test_a_window_is_sent_once_when_it_closes(box):
    box.pipeline(
        landing_table("at TIMESTAMP"),
        WINDOWS,
        'dlt.table(name="gold")(per_window)',
        DELTA,
        'dlt.create_sink("after", "delta", {"path": "/out/after"})',
        flow("out", "per_window()"),
        flow("after", 'dlt.read_stream("gold").where("count > 0")'),
    )
    for number, minutes in enumerate([(1, 2, 11), (3, 16), (4, 12, 31)]):
        box.land(f"{number}.csv", *(f"2026-01-01 10:{minute:02}:00" for minute in minutes))
        box.run()
        assert (box.root / "out").exists() == (number > 0)
    assert written(box) == written(box, "out/after") == [(0, 3), (10, 3)]
    assert box.sql("SELECT * FROM gold") == [(0, 4), (10, 3), (30, 1)]


def test_a_window_waits_for_a_stream_that_is_silent(box):
    both = """
        def per_window():
            a, b = (dlt.read_stream(name).withWatermark("at", "0 seconds") for name in "ab")
            counted = a.union(b).groupBy(F.window("at", "10 minutes").alias("w")).count()
            return counted.select(F.minute("w.start").alias("minute"), "count")
    """
    raws = [landing_table("at TIMESTAMP", name, f"/landing/{name}") for name in "ab"]
    box.pipeline(*raws, both, DELTA, flow("out", "per_window()"))
    for arrivals in ({"a": [1], "b": [2]}, {"a": [25]}, {"b": [3, 12]}):
        for name, minutes in arrivals.items():
            box.land(f"{name}/{minutes[0]}.csv", *(f"2026-01-01 10:{m:02}:00" for m in minutes))
        box.run()
    assert written(box) == [(0, 3)]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ([DELTA.replace("/out", "/prod"), flow("out")], "sink /prod/t is not mapped"),
        ([DELTA.replace('"path": "/out/t"', '"tableName": "t"'), flow("out")], "t is not mapped"),
        ([DELTA, flow("out", 'dlt.read("raw")')], "flows that read a stream"),
        ([DELTA, flow("out", 'dlt.read_stream("raw").groupBy("id").count()')], "take a row back"),
        ([DELTA.replace("delta", "orc"), flow("out")], "`orc` is not supported"),
        (
            [
                'dlt.create_sink("out", "kafka", {"kafka.bootstrap.servers": "127.0.0.1:1"})',
                flow("out"),
            ],
            "kafka://127.0.0.1:1: kafka://<host:port>",
        ),
    ],
)
def test_refusals_write_nothing(box, code, message):
    box.pipeline(RAW, *code)
    box.land("1.csv", "1,1")
    assert message in box.run(code=2).said
    assert not (box.root / ".assay").exists()


def test_values_reach_a_delta_sink_unharmed(box):
    values = [
        "CAST('123456789012345678901.01' AS DECIMAL(30, 2)) + id AS amount",
        "IF(id = 1, 1.5D, DOUBLE('NaN')) AS x",
        "named_struct('a', array(id)) AS s",
        "map('k', id) AS m",
        "TIMESTAMP'2026-01-01 10:00:00.000001' AS at",
    ]
    box.pipeline(RAW, DELTA, flow("out", f'dlt.read_stream("raw").selectExpr(*{values!r})'))
    box.land("1.csv", "1,1", "2,1")
    box.run()
    amount, x, s, m, at = written(box)[0]
    assert (str(amount), x, s, m) == ("123456789012345678902.01", 1.5, {"a": [1]}, [("k", 1)])
    assert at.isoformat() == "2026-01-01T10:00:00.000001+00:00"
    log = (box.root / "out/t/_delta_log" / f"{0:020}.json").read_text().splitlines()
    (add,) = (action["add"] for action in map(json.loads, log) if "add" in action)
    assert list(json.loads(add["stats"])["maxValues"]) == ["at"]
