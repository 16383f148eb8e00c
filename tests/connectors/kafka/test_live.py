import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from assay.runner.sinks import sender
from real_spark import running_spark
from running import continuously
from sandbox import Sandbox, landing_table

pytestmark = pytest.mark.kafka

COUNTED = """
    @dlt.table
    def copied():
        return dlt.read_stream("raw").select(F.col("text").cast("int").alias("n"))
"""


def test_killing_the_process_and_the_broker_loses_and_repeats_nothing(box, broker, topic, reading):
    reading(COUNTED)
    enough = Event()

    def produce():
        producer, number = broker.producer(), 0
        while not enough.wait(0.002):
            producer.produce(topic, b"%d" % number, partition=number % 2)
            number += 1
        assert producer.flush(120) == 0
        return number

    with ThreadPoolExecutor() as pool:
        sent = pool.submit(produce)
        try:
            with continuously(box) as run:
                run.wait_for(lambda: run.written("copied"))
                run.wait_for(lambda: any((box.root / ".assay/_assay/staging").rglob("*.parquet")))
                assert run.end(signal.SIGKILL) == -signal.SIGKILL
            with continuously(box) as run:
                run.wait_for(lambda: run.written("copied"))
                broker.kill()
                try:
                    run.wait_for(lambda: "cannot be used" in run.said)
                    box.assay("status", code=1)
                finally:
                    broker.start()
                enough.set()
                total = sent.result()
                run.wait_for(lambda: time.sleep(0.5) or box.table("copied")["rows"] >= total)
                assert run.end(signal.SIGTERM) == 0
        finally:
            enough.set()
    assert box.sql("SELECT count(*), count(DISTINCT n) FROM copied") == [(total, total)]
    assert "recovered: " in run.said
    box.assay("status")


def test_a_kafka_sink_gets_each_row_at_least_once(box, broker, topic, monkeypatch):
    sink = f"""
        dlt.create_sink("out", "kafka", {{"kafka.bootstrap.servers": "{broker.plain}"}})

        @dlt.append_flow(target="out")
        def send():
            return dlt.read_stream("raw").selectExpr(
                "'k' AS key", "value", "topic",
                "array(named_struct('key', 'h', 'value', binary(value))) AS headers",
            )

        @dlt.table
        def back():
            return spark.sql('''
                SELECT offset, string(value) AS v, string(headers[0].value) AS h FROM read_kafka(
                bootstrapServers => '{broker.plain}', subscribe => '{topic}',
                includeHeaders => true)
            ''')
    """
    url = f"kafka://{broker.plain}"
    box.write("assay.yml", f"paths: {{/landing: landing, '{url}': '{url}'}}")
    box.pipeline(landing_table("value STRING, topic STRING"), sink)
    box.land("1.csv", f"b,{topic}", f"a,{topic}")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(sender, "save_progress", lambda *arguments: 1 / 0)
        box.run("--debug")

    box.land("2.csv", f"c,{topic}-later")
    assert f"the topic `{topic}-later`" in box.run(code=1).said
    broker.create(f"{topic}-later")
    assert "out: 1 row sent" in box.run().said
    assert box.sql("SELECT * FROM back") == [(n, v, v) for n, v in enumerate("baba")]


def test_a_sinks_function_writes_to_kafka(box, broker, topic, reading, landed):
    sink = f"""
        @dlt.foreach_batch_sink(name="out")
        def forward(rows, batch_id):
            to = {{"kafka.bootstrap.servers": "{broker.plain}", "topic": "{topic}"}}
            rows.selectExpr("upper(text) AS value").write.format("kafka").options(**to).save()

        @dlt.append_flow(target="out")
        def send(): return dlt.read_stream("raw").where("text = lower(text)")
    """
    url = f"kafka://{broker.plain}"
    box.write("assay.yml", f"paths: {{'{url}': '{url}'}}")
    reading(sink)
    broker.send(topic, b"a", b"b")
    for _ in range(2):
        box.run()
    assert landed() == ["A", "B", "a", "b"]


@pytest.mark.spark
def test_sparks_workers_read_a_topic_with_no_kafka_jar(box, broker, topic, reading, landed):
    reading()
    broker.send(topic, b"a")
    box.run()
    broker.send(topic, b"b")
    broker.send(topic, b"c", partition=1)
    with running_spark() as url:
        assert box.json("run", "--engine", url)[0]["tables"][0]["rows_read"] == 2
    box.run()
    assert landed() == ["a", "b", "c"]


def test_the_events_example_gives_the_same_from_kafka(tmp_path, broker):
    box = Sandbox.example(tmp_path, "events")
    messages = (box.root / "data/user_events/first.json").read_bytes().splitlines()
    broker.send(broker.create("user_events"), *messages)
    box.run("--conf", "source=kafka", "--conf", f"brokers={broker.plain}")
    assert box.sql("SELECT DISTINCT _source FROM silver_events") == [("kafka",)]
    assert box.sql("SELECT * FROM rejection_rate") == [(12, 3, 0.25)]
    assert box.one("SELECT sum(events) FROM fact_daily_user_activity") == 8
