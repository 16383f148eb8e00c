"""Settings of Java's producer, against librdkafka's own mock of a broker, on loopback."""

from uuid import uuid4

import pyarrow as pa
import pytest

from assay.connectors.kafka.sink import produce
from assay.errors import UsageError
from assay.project.paths import PathMap

kafka = pytest.importorskip("confluent_kafka")

JAVA = "org.apache.kafka.clients.producer"


@pytest.fixture(scope="module")
def servers():
    mock = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = mock.list_topics(timeout=30).brokers.values()
    yield f"127.0.0.1:{broker.port}"
    del mock


@pytest.fixture
def send(servers, tmp_path):
    """Gives the partition, key and value of each message that arrived."""

    def sent(settings, keys, values):
        topic, url = uuid4().hex, f"kafka://{servers}"
        pairs = (pair.split("=") for pair in settings.split(";") if pair)
        options = {f"kafka.{key}": value for key, value in pairs}
        given = {**options, "kafka.bootstrap.servers": servers, "topic": topic}
        rows = pa.record_batch({"key": keys, "value": values})
        produce(given, [rows], PathMap(tmp_path, {url: url}))
        reading = {"bootstrap.servers": servers, "group.id": topic, "fetch.wait.max.ms": 10}
        consumer = kafka.Consumer({**reading, "enable.auto.commit": False})
        consumer.assign([kafka.TopicPartition(topic, number, 0) for number in range(4)])
        messages = consumer.consume(len(values), timeout=30)
        consumer.close()
        return [(one.partition(), one.key(), one.value()) for one in messages]

    return sent


@pytest.mark.parametrize(
    "settings",
    [
        "acks=0",
        "acks= 1 ;retries=3;compression.type=lz4;compression.lz4.level=17",
        "acks=all;retries=0;batch.size=0;linger.ms=1000000;max.request.size=2147483647",
        "max.in.flight.requests.per.connection=10;connections.max.idle.ms=-1;retry.backoff.ms=0",
        "enable.idempotence=False;reconnect.backoff.ms=20000;request.timeout.ms=1200000",
        "enable.idempotence=true;acks=-1;reconnect.backoff.max.ms=10;metadata.max.age.ms=0",
        "buffer.memory=1;metadata.max.idle.ms=180000;metric.reporters=;interceptor.classes=",
        "group.id=g;auto.offset.reset=latest;enable.auto.commit=false;key.deserializer=a.B",
        "transaction.timeout.ms=1;ssl.trustmanager.algorithm=PKIX;sasl.login.read.timeout.ms=1",
        f"partitioner.class=kafkashaded.{JAVA}.internals.DefaultPartitioner",
    ],
)
def test_messages_arrive_in_order_where_javas_client_puts_their_key(send, settings):
    values = [b"%d" % number for number in range(20)]
    # Kafka's murmur2 of "foobar" is -790332482, which leaves 2 of the mock's 4 partitions.
    assert send(settings, ["foobar"] * 20, values) == [(2, b"foobar", one) for one in values]


@pytest.mark.parametrize(
    "settings", ["partitioner.ignore.keys=true", f"partitioner.class={JAVA}.RoundRobinPartitioner"]
)
def test_keys_may_be_ignored(send, settings):
    assert len({partition for partition, *_ in send(settings, ["k"] * 200, ["v"] * 200)}) > 1


def test_a_message_may_be_as_large_as_in_java(send):
    assert send("", ["foobar"], [b"x" * 1_040_000]) == [(2, b"foobar", b"x" * 1_040_000)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("enable.idempotence=true;acks=1", "`acks` must be set to `all`"),
        ("partitioner.class=com.acme.ByRegion", "com.acme.ByRegion, which is Java code"),
        ("interceptor.classes=com.acme.Mask", "com.acme.Mask, which is Java code"),
        ("value.serializer=a.B", "cannot be set"),
        ("akcs=1", "akcs"),
        ("max.request.size=1MB", "message.max.bytes"),
    ],
)
def test_refusals(send, settings, message):
    with pytest.raises(UsageError, match=message):
        send(settings, ["k"], ["v"])
