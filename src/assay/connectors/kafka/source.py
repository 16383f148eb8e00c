"""A read from Kafka, as a stream or as a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from assay.connectors.contract import (
    Discovery,
    Held,
    NoInputError,
    Outage,
    OutageError,
    Reading,
    Source,
    Split,
)
from assay.connectors.kafka.connection import Connection
from assay.connectors.kafka.offsets import STARTED
from assay.connectors.kafka.options import ReadOptions
from assay.sql.types import parse_schema

_COLUMNS = (
    "key BINARY, value BINARY, topic STRING, partition INT, offset BIGINT, timestamp TIMESTAMP, "
    "timestampType INT"
)
_HEADERS = ", headers ARRAY<STRUCT<key: STRING, value: BINARY>>"


@dataclass(frozen=True)
class KafkaSource(Source):
    """Its methods import the client, which is an extra."""

    name: str
    connection: Connection
    options: ReadOptions

    numbers_records = True

    def discover(self, landed: Mapping[str, str]) -> Discovery:
        """An outage or a missing topic holds only this source."""
        from assay.connectors.kafka.cluster import Cluster
        from assay.connectors.kafka.discovery import TopicError, discover

        try:
            return discover(Cluster(self.connection), self.options, landed)
        except (OutageError, TopicError) as error:
            kind = Outage if isinstance(error, OutageError) else Held
            held = kind(self.name, f"{error.message} {error.hint}".strip())
        # A batch must not read as empty, and a stream's table waits until its start is known.
        if STARTED[0] not in landed:
            raise NoInputError(f"{self.name} cannot be read.", held=[held])
        return Discovery(held=[held])

    def schema(
        self, splits: Sequence[Split], known: StructType | None, *, thorough: bool = False
    ) -> StructType:
        return message_schema(self.options)

    def read(self, splits: Sequence[Split], schema: StructType) -> Iterator[Reading]:
        from assay.connectors.kafka.messages import read_splits

        return read_splits(self.connection, splits, to_arrow_schema(schema, timezone="UTC"))


def message_schema(options: ReadOptions) -> StructType:
    return parse_schema(_COLUMNS + _HEADERS * options.headers)
