from uuid import uuid4

import pytest

from kafka_broker import Broker, why_unavailable


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(f"no Kafka broker: {reason}")
    started = Broker(tmp_path_factory.mktemp("broker")).start()
    yield started
    started.kill()


@pytest.fixture
def topic(broker):
    """It has two partitions."""
    return broker.create(f"t{uuid4().hex[:8]}", 2)


@pytest.fixture
def reading(box, broker, topic):
    """Writes a pipeline whose table `raw` reads the topic, with these options besides."""

    def write(*more, read="readStream", **options):
        given = {"kafka.bootstrap.servers": broker.plain, "subscribe": topic, **options}
        given = {key: value for key, value in given.items() if value is not None}
        raw = f"""
            @dlt.table
            def raw():
                rows = spark.{read}.format("kafka").options(**{given!r}).load()
                return rows.withColumn("text", F.col("value").cast("string"))
        """
        box.pipeline(raw, *more)

    return write


@pytest.fixture
def landed(box):
    return lambda: [text for (text,) in box.sql("SELECT text FROM raw")]
