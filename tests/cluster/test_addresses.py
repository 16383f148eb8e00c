"""What is said of an engine's URL never holds its secrets."""

import pytest
from pyspark.sql.connect.client import DefaultChannelBuilder

from assay.engine.cluster.address import parse_address
from lake.shop import files_holding
from real_spark import free_port
from sandbox import landing_table


def test_parameters_reach_pyspark_as_they_were_written():
    address = parse_address("sc://127.0.0.1:443/;use_ssl=true;token=s3cr3t/a%3Bb==")
    channel = DefaultChannelBuilder(address.new_session())
    assert (channel.endpoint, channel.use_ssl) == ("127.0.0.1:443", True)
    assert channel.token == "s3cr3t/a;b=="
    assert "s3cr3t" not in repr(address)


@pytest.mark.parametrize(
    ("url", "code", "words"),
    [
        ("sc://127.0.0.1:{port}/;token=s3cr3t", 1, "Spark at sc://127.0.0.1:{port} cannot be used"),
        ("sc://127.0.0.1:{port}/?token=s3cr3t", 2, "sc://host:15002"),
        ("sc://me:s3cr3t@127.0.0.1:{port}", 2, "sc://host:15002"),
        ("sc://127.0.0.1:{port}/;s3cr3t", 2, "sc://host:15002"),
        ("spark://127.0.0.1:{port};token=s3cr3t", 2, "sc://host:15002"),
    ],
)
def test_a_wrong_url_is_named_without_its_token(box, url, code, words):
    port = free_port()
    box.pipeline(landing_table("id INT"))
    said = box.run("--engine", url.format(port=port), code=code).said
    assert words.format(port=port) in said
    assert "s3cr3t" not in said
    assert not files_holding(box.root, "s3cr3t")


def test_the_variable_names_the_engine_unless_the_command_does(box, monkeypatch):
    box.pipeline(landing_table("id INT"))
    monkeypatch.setenv("ASSAY_ENGINE", "nowhere")
    assert "sc://host:15002" in box.run(code=2).said
    box.run("--engine", "embedded")
