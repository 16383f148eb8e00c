"""The connectors. To add one, write a folder beside the others and list it here."""

from collections.abc import Mapping

from assay.connectors.connector import Connector
from assay.connectors.contract import Request
from assay.connectors.delta.connector import EXTERNAL_TABLE, DeltaConnector
from assay.connectors.files.connector import FILES
from assay.connectors.kafka.connector import KafkaConnector
from assay.logical.tree import Relation

CONNECTORS = (DeltaConnector(), KafkaConnector(), FILES)


def connector_for(format_: str) -> Connector:
    """A format that no other connector claims is a file format, or is refused as one."""
    return next((each for each in CONNECTORS if format_.lower() in each.formats), FILES)


def request_of(read: Relation) -> Request:
    source = read.read.data_source
    options = dict(source.options)
    by_option = [options.pop(key) for key in list(options) if key.lower() == "path"]
    if name := connector_for(source.format).source_name(options):
        by_option = [name]
    return Request(
        format=source.format or "delta",
        paths=(*source.paths, *by_option),
        options=tuple(sorted(options.items())),
        schema=source.schema,
        streaming=read.read.is_streaming,
    )


def request_for_table(location: str, options: Mapping[str, str], *, streaming: bool) -> Request:
    """For an entry of the `tables` setting."""
    return Request(EXTERNAL_TABLE, (location,), tuple(sorted(options.items())), streaming=streaming)
