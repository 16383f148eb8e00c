"""Reads a Parquet file of any writer as Spark does."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from assay.lake.parquet import rebase
from assay.lake.parquet.footer_schema import MAP_ENTRIES, disguised
from assay.lake.parquet.rebase import CalendarError, Modes
from assay.lake.parquet.sizes import bounded_batches

_INSTANT = pa.timestamp("us", "UTC")
_INT96 = np.dtype([("nanos", "<i8"), ("day", "<i4")])
_JULIAN_DAY_OF_1970 = 2_440_588
_PER_SECOND = {"s": 1, "ms": 1_000, "us": 1_000_000}
_BY_DEFAULT = Modes()


class ParquetReader:
    """Damage raises OSError or ArrowException, and a date that cannot be placed CalendarError.

    `modes` are for a file that does not name its calendar. The caller closes `file`.
    """

    def __init__(self, file: IO[bytes], modes: Modes = _BY_DEFAULT) -> None:
        self._int96: frozenset[int] = frozenset()
        try:
            self._file = _open(file)
            as_it_is = all(leaf.physical_type != "INT96" for leaf in self._file.schema)
        except pa.ArrowInvalid:
            as_it_is = False
        if not as_it_is:
            footer, self._int96 = disguised(file)
            self._file = _open(file, footer)
        self.metadata: pq.FileMetaData = self._file.metadata
        keys = self.metadata.metadata or {}
        self._modes, self._zone = modes.of_file(keys), rebase.writer_zone(keys)
        self.is_plain = as_it_is and self._modes.datetime == "CORRECTED"
        """Whether any reader of Parquet gives the same values."""
        stored = self._file.schema_arrow.remove_metadata()
        self.schema: pa.Schema = stored
        if not self.is_plain:
            self.schema = self._batch(pa.RecordBatch.from_pylist([], stored)).schema

    def batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        """Of at most so many rows, and of fewer where they are large."""
        for batch in bounded_batches(self._file, most_rows=rows):
            yield batch if self.is_plain else self._batch(batch)

    def _batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        leaves = count()
        columns = [self._column(column, leaves) for column in batch.columns]
        return pa.RecordBatch.from_arrays(columns, schema=pa.schema(_typed(batch.schema, columns)))

    def _column(self, values: pa.Array, leaves: Iterator[int]) -> pa.Array:
        """`leaves` counts the columns that are not nested, in the file's order."""
        kind = values.type
        if isinstance(kind, pa.BaseExtensionType) and kind.storage_type.num_fields:
            return self._column(values.storage, leaves)
        if pa.types.is_struct(kind) and kind.num_fields:
            members = [self._column(values.field(at), leaves) for at in range(kind.num_fields)]
            absent = values.is_null() if values.null_count else None
            return pa.StructArray.from_arrays(members, fields=_typed(kind, members), mask=absent)
        if kind.num_fields:
            return _with_items(values, self._column(values.values, leaves))
        if next(leaves) in self._int96:
            return self._rebased(_from_int96(values), self._modes.int96, "int96RebaseMode")
        # Spark had neither times without a zone nor nanoseconds while it had the legacy calendar.
        is_instant = pa.types.is_timestamp(kind) and kind.tz and kind.unit in _PER_SECOND
        if is_instant or pa.types.is_date32(kind):
            return self._rebased(values, self._modes.datetime, "datetimeRebaseMode")
        return values

    def _rebased(self, values: pa.Array, mode: str, option: str) -> pa.Array:
        if mode == "CORRECTED":
            return values
        is_date = pa.types.is_date32(values.type)
        stored = pa.int32() if is_date else pa.int64()
        counts = values.view(stored).fill_null(0).to_numpy().astype(np.int64)
        unit = 1 if is_date else _PER_SECOND[values.type.unit]
        old = counts < (rebase.FIRST_AGREED_DAY if is_date else rebase.FIRST_AGREED_SECOND * unit)
        if not old.any():
            return values
        if mode == "EXCEPTION":
            raise CalendarError(
                "It has dates before 1582-10-15 or times before 1900, and does not name its "
                f"calendar. Set the option `{option}` to LEGACY if Spark 2 or Hive wrote it, "
                "and otherwise to CORRECTED."
            )
        whole, fraction = np.divmod(counts[old], unit)
        whole = rebase.rebase_days(whole) if is_date else rebase.rebase_seconds(whole, self._zone)
        counts[old] = whole * unit + fraction
        return pa.array(counts, stored, mask=_nulls(values)).view(values.type)


def _open(file: IO[bytes], footer: pq.FileMetaData | None = None) -> pq.ParquetFile:
    # To read ahead, Arrow's own threads would have to call back into Python.
    return pq.ParquetFile(
        file,
        metadata=footer,
        buffer_size=1 << 18,
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _typed(fields: Any, columns: Sequence[pa.Array]) -> list[pa.Field]:
    return [field.with_type(column.type) for field, column in zip(fields, columns, strict=True)]


def _nulls(values: pa.Array) -> Any:
    return values.is_null().to_numpy(zero_copy_only=False) if values.null_count else None


def _from_int96(values: pa.Array) -> pa.Array:
    """Spark's arithmetic wraps round for the last years that it can hold, and so does this."""
    if not len(values):
        return pa.array([], _INSTANT)
    parts = np.frombuffer(values.buffers()[1], _INT96, len(values), values.offset * 12)
    days = parts["day"].astype(np.int64) - _JULIAN_DAY_OF_1970
    return pa.array(days * 86_400_000_000 + parts["nanos"] // 1000, _INSTANT, mask=_nulls(values))


def _with_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Lists or maps as long as these, with other items."""
    kind = lists.type
    item = kind.field(0).with_type(items.type)
    if pa.types.is_map(kind) or item.name == MAP_ENTRIES:
        if items.field(0).null_count:
            raise pa.ArrowInvalid("A map has a NULL key.")
        key, value = items.type
        kind = pa.map_(key.with_nullable(False), value)
        entries = [items.field(0), items.field(1)]
        items = pa.StructArray.from_arrays(entries, fields=list(kind.field(0).type))
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(item, kind.list_size)
    else:
        shapes = (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
        kind = next(shape(item) for shape in shapes if shape(item).id == kind.id)
    buffers = lists.buffers()[: kind.num_buffers]
    return pa.Array.from_buffers(kind, len(lists), buffers, offset=lists.offset, children=[items])
