"""Reads Parquet files in batches of rows."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.faults import CorruptFileError, HoldError
from assay.connectors.files.read.blocks import Block, File, Part, part_of_rows
from assay.lake.parquet.reader import ParquetReader
from assay.lake.parquet.rebase import CalendarError, Modes

_BATCH_ROWS = 1 << 16


class ParquetParser:
    def __init__(self, modes: Modes) -> None:
        self._modes = modes

    def cut(self, file: File, content: Content) -> Iterator[Part]:
        try:
            reader = ParquetReader(content.file, self._modes)
            schema, about = reader.schema, reader.metadata
            if about.num_columns > limits.COLUMNS:
                raise limits.too_wide()
            if len({name.lower() for name in schema.names}) < len(schema.names):
                raise CorruptFileError("Two of its columns have the same name. Rename one.")
            # Some writers leave the footer's own count of rows at zero.
            if not any(about.row_group(at).num_rows for at in range(about.num_row_groups)):
                file.columns = {field.name: field.type for field in schema}
            for batch in reader.batches(_BATCH_ROWS):
                yield Part(file, schema, batch, batch.nbytes)
        except CalendarError as error:
            raise HoldError(str(error)) from error
        except (OSError, pa.ArrowException) as error:
            raise CorruptFileError(
                f"It is not Parquet, or is cut short or damaged: {str(error).strip(' .')}. "
                "Deliver it again, or leave it out with the option `pathGlobFilter`."
            ) from error
        content.file.seek(0)  # for the digest

    def parse(self, parts: Sequence[Part]) -> Iterator[Block]:
        columns = {
            name: pa.concat_arrays([part.data.column(name) for part in parts])
            for name in parts[0].data.schema.names
        }
        yield Block(parts, part_of_rows([part.data.num_rows for part in parts]), columns)
