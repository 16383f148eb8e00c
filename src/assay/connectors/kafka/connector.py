"""Kafka topics, as a source and a sink."""

from collections.abc import Mapping
from datetime import datetime

from pyspark.sql.types import StructType

from assay.connectors.connector import Connector, SinkWrite
from assay.connectors.contract import Request, Source
from assay.connectors.kafka import sink
from assay.connectors.kafka.options import read_options, subscription_name
from assay.connectors.kafka.source import kafka_source, message_schema
from assay.connectors.options import known_sink_options
from assay.engine.session.conf import Conf
from assay.project.paths import PathMap
from assay.sql.commands.records import Write

_SINK_OPTIONS = ("topic", "includeHeaders", "checkpointLocation")


class KafkaConnector(Connector):
    formats = ("kafka",)
    origin_column = "`topic`"
    time_column = "timestamp"

    source_name = staticmethod(subscription_name)

    def open(self, request: Request, paths: PathMap, zone: str, now: datetime | None) -> Source:
        options = dict(request.options)
        return kafka_source(options, request.schema, paths, streaming=request.streaming)

    def fixed_schema(self, request: Request) -> StructType:
        options = read_options(dict(request.options), request.schema, streaming=request.streaming)
        return message_schema(options)

    def sink_options(self, given: Mapping[str, str]) -> dict[str, str]:
        return known_sink_options(given, _SINK_OPTIONS, prefix="kafka.")

    def sink_name(self, options: Mapping[str, str]) -> str:
        return f"kafka:{options.get('topic', '*')}"

    def check_write(self, asked: Write, schema: StructType, conf: Conf, paths: PathMap) -> None:
        sink.check(asked.options, schema, paths)

    def write(self, write: SinkWrite) -> None:
        sink.produce(write.asked.options, write.arrow(), write.paths)
