"""Reads one data file of a Delta table as rows of the table's schema."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from assay.engine.spark_compat.rowwise import moments
from assay.lake.delta.external_table import ExternalFile, read_data
from assay.lake.delta.schemas import FIELD_ID, physical_name
from assay.logical.schemas import map_leaves

_BATCH_ROWS = 65_536


class FileRows:
    def __init__(self, schema: StructType, mapping: str, time_zone: str) -> None:
        self._schema = schema
        self._mapping = mapping
        self._time_zone = time_zone

    def batches(self, place: str, file: ExternalFile) -> Iterator[dict[str, pa.Array]]:
        start = 0
        for batch in read_data(place, _BATCH_ROWS):
            kept = ~_bits(file.deleted, start, len(batch))
            if file.only is not None:
                kept &= _bits(file.only, start, len(batch))
            start += len(batch)
            rows = (batch if kept.all() else batch.filter(pa.array(kept))).to_struct_array()
            yield {field.name: self._column(rows, field, file) for field in self._schema}

    def _column(self, rows: pa.StructArray, field: StructField, file: ExternalFile) -> pa.Array:
        name = physical_name(field, self._mapping).lower()
        for key, text in file.partition.items():
            if key.lower() == name:
                return pa.repeat(self._partition(text, arrow_type(field.dataType)), len(rows))
        return self._member(rows, field)

    def _partition(self, text: str | None, wanted: pa.DataType) -> pa.Scalar:
        """As Spark casts it, so a time that names no zone is in the session's."""
        if not text:
            return pa.scalar(None, wanted)
        if pa.types.is_timestamp(wanted):
            number = moments.parse_timestamp(text, self._time_zone if wanted.tz else None)
        elif pa.types.is_date(wanted):
            number = moments.parse_date(text)
        else:
            return pa.scalar(text).cast(wanted)
        if number is None:
            raise pa.ArrowInvalid(f"its partition value `{text}` is not a date or a time")
        return pa.scalar(number, wanted)

    def _member(self, struct: pa.StructArray, field: StructField) -> pa.Array:
        """A file that is older than a column does not have it."""
        name = physical_name(field, self._mapping).lower()
        for index, stored in enumerate(struct.type):
            number = (stored.metadata or {}).get(b"PARQUET:field_id")
            if self._mapping == "id" and number and FIELD_ID in field.metadata:
                same = int(number) == field.metadata[FIELD_ID]
            else:
                same = stored.name.lower() == name
            if same:
                return self._fitted(struct.flatten()[index], field.dataType)
        return pa.nulls(len(struct), arrow_type(field.dataType))

    def _fitted(self, values: pa.Array, data_type: DataType) -> pa.Array:
        wanted = arrow_type(data_type)
        if isinstance(data_type, StructType):
            members = [self._member(values, field) for field in data_type]
            return pa.StructArray.from_arrays(members, fields=list(wanted), mask=values.is_null())
        if not isinstance(data_type, ArrayType | MapType):
            return values.cast(wanted)
        values = pa.concat_arrays([values])  # Arrow takes no mask with the offsets of a slice
        offsets, nulls = values.offsets.cast(pa.int32()), values.is_null()
        if isinstance(data_type, ArrayType):
            items = self._fitted(values.values, data_type.elementType)
            return pa.ListArray.from_arrays(offsets, items, type=wanted, mask=nulls)
        keys = self._fitted(values.keys, data_type.keyType)
        items = self._fitted(values.items, data_type.valueType)
        return pa.MapArray.from_arrays(offsets, keys, items, type=wanted, mask=nulls)


def _bits(packed: bytes, start: int, count: int) -> NDArray[np.bool_]:
    """Those past the end are not set."""
    skipped = start % 8
    part = packed[start // 8 : (start + count + 7) // 8].ljust((skipped + count + 7) // 8, b"\0")
    return np.unpackbits(np.frombuffer(part, np.uint8))[skipped : skipped + count].astype(bool)


def plain(data_type: DataType) -> Any:
    """The type as a query sees it: nullable, and without the table's own metadata."""
    return map_leaves(data_type, lambda leaf: leaf)


def arrow_type(data_type: DataType) -> pa.DataType:
    return to_arrow_type(plain(data_type), timezone="UTC")
