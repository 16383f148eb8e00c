import pytest

from kafka_broker import PASSWORD, USER

pytestmark = pytest.mark.kafka

MODULES = {"PLAIN": "plain.PlainLoginModule", "SCRAM-SHA-256": "scram.ScramLoginModule"}


def login(broker, mechanism, password):
    module = f"kafkashaded.org.apache.kafka.common.security.{MODULES[mechanism]}"
    return {
        "kafka.bootstrap.servers": broker.secure,
        "kafka.security.protocol": "SASL_SSL",
        "kafka.sasl.mechanism": mechanism,
        "kafka.sasl.jaas.config": f"{module} required username='{USER}' password=\"{password}\";",
        "kafka.ssl.truststore.type": "PEM",
        "kafka.ssl.truststore.location": str(broker.folder / "ca.pem"),
        "kafka.ssl.keystore.location": str(broker.folder / "keys.p12"),
        "kafka.ssl.keystore.password": PASSWORD,
    }


@pytest.mark.parametrize("mechanism", MODULES)
def test_sasl_over_tls_leaves_no_secret(box, broker, topic, reading, landed, mechanism, capfd):
    broker.let_read(topic)
    broker.send(topic, b"a")
    reading(**login(broker, mechanism, "not-the-password"))
    said = box.run(code=1).said
    assert "SASL authentication error" in said
    reading(**login(broker, mechanism, PASSWORD))
    said += box.run().said + "".join(capfd.readouterr())
    assert landed() == ["a"]
    stored = b"".join(f.read_bytes() for f in (box.root / ".assay").rglob("*") if f.is_file())
    for secret in (PASSWORD, "not-the-password"):
        assert secret not in said
        assert secret.encode() not in stored


def test_a_broker_that_is_not_trusted_is_not_read(box, broker, reading):
    reading(**{**login(broker, "PLAIN", PASSWORD), "kafka.ssl.truststore.location": None})
    assert "certificate verify failed" in box.run(code=1).said


def test_a_mapped_broker_stands_in(box, broker, topic, reading, landed):
    broker.send(topic, b"a")
    reading(**{**login(broker, "PLAIN", PASSWORD), "kafka.bootstrap.servers": "127.0.0.1:1"})
    box.run("--path", f"kafka://127.0.0.1:1=kafka://{broker.plain}?security.protocol=PLAINTEXT")
    assert landed() == ["a"]
