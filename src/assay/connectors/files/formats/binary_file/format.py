"""The binaryFile format."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import types as T

from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.formats.file_format import FileFormat
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, File, Parser, Part, part_of_rows
from assay.connectors.files.schema.columns import Columns


class BinaryFile(FileFormat):
    name = "binaryFile"
    fixed_columns = {
        "path": T.StringType(),
        "modificationTime": T.TimestampType(),
        "length": T.LongType(),
        "content": T.BinaryType(),
    }

    def parser(self, options: Options, columns: Columns) -> Parser:
        return BinaryParser()


class BinaryParser:
    """A row for each file, with its bytes as they are stored."""

    def cut(self, file: File, content: Content) -> Iterator[Part]:
        if file.split.size > limits.RECORD_BYTES:
            raise limits.record_too_big()
        data = b"".join(iter(lambda: content.read(file.split.size), b""))
        yield Part(file, None, data, len(data))

    def parse(self, parts: Sequence[Part]) -> Iterator[Block]:
        splits = [part.file.split for part in parts]
        columns = {
            "path": pa.array([split.name for split in splits], pa.string()),
            "modificationTime": pa.array([p.modified for p in splits], pa.timestamp("us", "UTC")),
            "length": pa.array([split.size for split in splits], pa.int64()),
            "content": pa.array([part.data for part in parts], pa.binary()),
        }
        yield Block(parts, part_of_rows([1] * len(parts)), columns)


FORMAT = BinaryFile()
