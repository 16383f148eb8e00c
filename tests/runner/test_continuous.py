import builtins
import signal
from threading import Event

from assay.errors import UpdateError
from assay.monitoring.events import Started, Stopped
from assay.planner.request import Selection
from assay.project.project import open_project
from assay.runner import auto_compaction, backoff
from assay.runner.continuous import run_continuously
from running import continuously
from sandbox import landing_table

RAW = """
    @dlt.table
    def raw():
        rows = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
        return rows.load("/landing").withColumn("at", F.current_timestamp())
"""
CLEAN = """
    @dlt.table
    @dlt.expect_or_fail("small", "id < 100")
    def clean():
        return dlt.read_stream("raw")
"""
QUICK = "paths: {/landing: landing}\nconfiguration: {pipelines.trigger.interval: 0 seconds}"


def rounds_of(box, steps, listener=lambda event: None, selection=None):
    """Each step is taken after a round, and the run ends with the round after the last."""
    seen, stopping = [], Event()

    def after(one):
        seen.append(one.outcome)
        (steps[len(seen) - 1] if len(seen) <= len(steps) else stopping.set)()

    box.write("assay.yml", QUICK)
    project = open_project(box.root)
    run_continuously(project, selection or Selection(), None, after, stopping, listener)
    return seen


def test_landing_goes_on_while_a_group_is_stopped(box, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_SECONDS", 600)
    monkeypatch.setattr(auto_compaction, "FEWEST_FILES", 2)
    box.pipeline(RAW, CLEAN)
    events = []
    steps = [
        lambda: box.land("1.json", {"id": 1}),
        lambda: None,
        lambda: box.land("2.json", {"id": 100}),
        lambda: box.land("3.json", {"id": 3}),
        lambda: box.assay("status", code=1),
        lambda: box.assay("set-aside", "--file", "/landing/2.json", "--reason", "wrong"),
        lambda: box.land("4.json", {"id": 4}),
    ]
    seen = rounds_of(box, steps, events.append)
    assert [outcome.update for outcome in seen] == [None, 1, None, 2, 3, None, None, 5]
    assert [len(outcome.stopped) for outcome in seen] == [0, 0, 0, 1, 1, 1, 0, 0]
    assert events.count(Started("clean")) == 4  # not while it rested, nor with nothing new
    assert box.sql("SELECT count(*), sum(id), count(DISTINCT at) FROM clean") == [(3, 8.0, 3)]
    assert "clean" not in box.assay("status").said
    assert any(version["rows_read"] == 0 for version in box.json("history", "clean"))  # compacted


def test_landing_goes_on_while_a_query_cannot_be_planned(box):
    derived = """
        @dlt.table
        def clean():
            import os
            return dlt.read_stream("raw").select("typo" if os.path.exists("broken") else "id")
    """
    box.pipeline(landing_table("id INT"), derived)
    box.land("1.csv", "1")
    steps = [
        lambda: (box.write("broken", ""), box.land("2.csv", "2")),
        (box.root / "broken").unlink,
    ]
    seen = rounds_of(box, steps)
    assert [(list(o.tables), [s.tables for s in o.stopped]) for o in seen[1:]] == [
        (["raw"], [("clean",)]),
        (["raw", "clean"], []),
    ]
    assert box.sql("SELECT * FROM clean") == [(1,), (2,)]


def test_it_goes_on_when_the_engine_has_dropped_its_session(box):
    dropping = """
        import builtins
        builtins.drop_session = spark.client.release_session
        spark.udf.register("twice", lambda n: 2 * n, "int")
        dlt.table(lambda: dlt.read_stream("raw").selectExpr("twice(id) AS id"), name="clean")
    """
    box.pipeline(landing_table("id INT"), dropping)
    box.land("1.csv", "1")
    seen = rounds_of(box, [lambda: (builtins.drop_session(), box.land("2.csv", "2"))])
    del builtins.drop_session
    assert "loaded again" in seen[1].notes[0]
    assert box.sql("SELECT * FROM clean") == [(2,), (4,)]


def test_a_full_refresh_that_is_stopped_is_not_dropped_in_silence(box):
    box.pipeline(RAW, CLEAN)
    box.land("1.json", {"id": 100})
    (outcome,) = rounds_of(box, [], selection=Selection(full_refresh_all=True))
    assert "The full refresh did not reach clean, and is not tried again." in outcome.notes


def test_the_backoff_grows(monkeypatch):
    clock, tries = [0.0], []
    monkeypatch.setattr(backoff, "monotonic", lambda: clock[0])
    known = backoff.Backoff()
    for clock[0] in range(70):
        if not (stopped := known.backing_off()):
            tries.append(clock[0])
            stopped = [Stopped(("clean",), UpdateError("no"))]
        known.note(stopped, took=0.5)
    assert tries == [0, 2, 6, 14, 30, 62]


def test_a_signal_lets_the_round_finish(box):
    interrupted = """
        @dlt.table
        def clean():
            import os, signal
            if os.path.exists(".assay/default/raw"):
                os.kill(os.getpid(), int(spark.conf.get("signal")))
            return dlt.read_stream("raw")
    """
    box.pipeline(landing_table("id INT"), interrupted)
    box.land("1.csv", "1", "2")
    with continuously(box, "--conf", f"signal={signal.SIGINT.value}") as run:
        assert run.process.wait(120) == 0, run.said
    assert run.written("clean") == 2
    assert "update 1: raw +2, clean +2 (lag " in run.said
    assert "Traceback" not in run.said
