"""What the rest of Assay knows about a connector. Each overrides what is not true of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from assay.connectors.contract import Request, Source
from assay.engine.engine import Engine
from assay.engine.session.conf import Conf
from assay.logical.tree import Relation
from assay.project.paths import PathMap
from assay.sql.commands.records import Write


class Batch(NamedTuple):
    """The rows that one update has published for a sink."""

    sink: str
    """The id of the sink's table."""
    entry: int
    number: int | None = None
    """What the sink's function was given as the batch's id. None if the sink has no function."""


@dataclass(frozen=True)
class SinkWrite:
    """A batch of a declared sink, or a `df.write` in a sink's function."""

    asked: Write
    batch: Batch
    folder: str
    engine: Engine
    rows: Relation
    schema: StructType
    paths: PathMap

    def arrow(self) -> pa.RecordBatchReader:
        types = to_arrow_schema(self.schema.toNullable(), timezone="UTC")

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self.engine.stream(self.rows).batches:
                yield batch.rename_columns(types.names).cast(types)

        return pa.RecordBatchReader.from_batches(types, batches())


class Connector:
    """A source and a sink. Slow libraries are imported in its methods, to keep start-up fast."""

    formats: tuple[str, ...] = ()
    """The formats of the reads and writes that it serves, in lower case."""
    reads_tables = False
    """Its input is a table, which should itself say when and from where its rows came."""
    origin_column = "_metadata.file_path"
    time_column = ""
    """The column that tells when a record arrived, if there is one."""

    def source_name(self, options: Mapping[str, str]) -> str:
        """What stands for the path of a read that has none."""
        return ""

    def open(self, request: Request, path_map: PathMap, zone: str, now: datetime | None) -> Source:
        raise NotImplementedError

    def fixed_schema(self, request: Request) -> StructType | None:
        """The columns of a read, if they are known without a look at the input."""
        return None

    def sink_formats(self) -> Sequence[str]:
        return self.formats

    def sink_options(self, given: Mapping[str, str]) -> dict[str, str]:
        """Checks the options of `create_sink`. Gives those to write with, in lower case."""
        raise NotImplementedError

    def sink_name(self, options: Mapping[str, str]) -> str:
        """Empty if it writes to the folder that the settings map its path or its table to."""
        return ""

    def check_write(self, asked: Write, schema: StructType, conf: Conf, paths: PathMap) -> None:
        """Refuses a write that it could not carry out as it was meant."""

    def check_folder(self, asked: Write, folder: str) -> None:
        """Refuses a folder that it must not write to."""

    def write(self, write: SinkWrite) -> None:
        """A batch comes again if Assay stopped before it could note it as sent."""
        raise NotImplementedError
