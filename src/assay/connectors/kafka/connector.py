"""Kafka topics, as a source and a sink."""

from collections.abc import Mapping
from datetime import datetime

from pyspark.sql.types import StructType

from assay.connectors.connector import Connector, SinkWrite
from assay.connectors.contract import Request, Source
from assay.connectors.kafka import sink
from assay.connectors.kafka.connection import connection_for
from assay.connectors.kafka.options import read_options, subscription_name
from assay.connectors.kafka.source import KafkaSource, message_schema
from assay.connectors.options import known_options
from assay.engine.session.conf import Conf
from assay.project.paths import PathMap
from assay.sql.commands.records import Write

_SINK_OPTIONS = ("topic", "includeHeaders", "checkpointLocation")


class KafkaConnector(Connector):
    formats = ("kafka",)
    origin_column = "`topic`"
    time_column = "timestamp"

    source_name = staticmethod(subscription_name)

    def open(self, request: Request, path_map: PathMap, zone: str, now: datetime | None) -> Source:
        options, given = read_options(request), dict(request.options)
        connection = connection_for(given, path_map, writing=False)
        return KafkaSource(subscription_name(given), connection, options)

    def fixed_schema(self, request: Request) -> StructType:
        return message_schema(read_options(request))

    def sink_options(self, given: Mapping[str, str]) -> dict[str, str]:
        return known_options(given, _SINK_OPTIONS, "The sink", prefix="kafka.")

    def sink_name(self, options: Mapping[str, str]) -> str:
        return f"kafka:{options.get('topic', '*')}"

    def check_write(self, asked: Write, schema: StructType, conf: Conf, paths: PathMap) -> None:
        sink.check(asked.options, schema, paths)

    def write(self, write: SinkWrite) -> None:
        sink.produce(write.asked.options, write.arrow(), write.paths)
