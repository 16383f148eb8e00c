"""Opening a source contacts nobody, so these need no broker."""

import pytest

from assay.connectors.contract import Request
from assay.connectors.kafka import connection
from assay.connectors.kafka.connector import KafkaConnector
from assay.errors import UsageError
from assay.project.paths import PathMap
from assay.project.secrets import redact

GOOD = {"kafka.bootstrap.servers": "localhost:9092", "subscribe": "t"}
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


@pytest.fixture
def opened(tmp_path):
    pytest.importorskip("confluent_kafka")
    (tmp_path / "store.jks").write_bytes(b"\xfe\xed\xfe\xed")
    paths = PathMap(tmp_path, {"kafka://a.invalid:1,b.invalid:1": "kafka://localhost:1"})

    def source(options):
        request = Request("kafka", (), tuple({**GOOD, **options}.items()), streaming=True)
        return KafkaConnector().open(request, paths, "UTC", None)

    return source


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kafka.bootstrap.servers": "localhost:1,a.invalid:1"}, "is not mapped"),
        ({"kafka.bootstrap.servers": " "}, "is missing"),
        ({"kafka.metadata.broker.list": "a.invalid:1"}, "cannot be set"),
        ({"assign": '{"t": [0]}'}, "needs one of"),
        ({"startingOffset": "latest"}, "Did you mean `startingOffsets`"),
        ({"startingOffsets": "oldest"}, "is earliest, latest or"),
        ({"endingOffsets": "latest"}, "A stream has no end"),
        ({"failOnDataLoss": "no"}, "true or false"),
        ({"kafka.auto.offset.reset": "latest"}, "cannot be set"),
        ({"kafka.sasl.jaas.config": f'{PLAIN} username="u";'}, "lacks `password`"),
        ({"kafka.sasl.jaas.config": "a.IAMLoginModule required;"}, "`IAMLoginModule` is not"),
        ({"kafka.ssl.truststore.location": "store.jks"}, "keytool -list -rfc"),
        ({"kafka.ssl.keystore.location": "store.jks"}, "keytool -importkeystore"),
    ],
)
def test_refusals(opened, options, message):
    with pytest.raises(UsageError) as refused:
        opened(options)
    assert message in str(refused.value)


def test_a_login_is_translated_and_concealed(opened):
    password = 'Endpoint=sb://x/;Key="k\\="'
    jaas = rf'{PLAIN} username="$ConnectionString" password="Endpoint=sb://x/;Key=\"k\\=\"";'
    source = opened(
        {"kafka.bootstrap.servers": "a.invalid:1, b.invalid:1", "kafka.sasl.jaas.config": jaas}
    )
    assert source.connection.settings == {
        "bootstrap.servers": "localhost:1",
        "sasl.username": "$ConnectionString",
        "sasl.password": password,
    }
    assert redact(f"{password} {jaas}") == "[REDACTED] [REDACTED]"
    assert "Endpoint" not in repr(source)


@pytest.mark.parametrize(
    "ending", ["password='hunter2';')", 'password="hunter2";)', 'password="hunter2";\'']
)
def test_a_syntax_error_beside_a_login_quotes_none_of_it(box, ending):
    box.write(
        "pipeline.sql",
        "CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_kafka(\n"
        f"subscribe => 't', `kafka.sasl.jaas.config` => '{ending}",
    )
    said = box.run(code=2).said
    assert "pipeline.sql:2" in said
    assert "hunter2" not in said


def test_a_missing_client_names_its_extra(opened, monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install 'assay-lakehouse\[kafka\]'"):
        opened({})
