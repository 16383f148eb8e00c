"""Arrow's values as Python's. Spark's dates and times go far beyond Python's years 1 to 9999."""

from datetime import timedelta, timezone
from typing import Any, Literal

import pyarrow as pa

from assay.engine.spark_compat.rowwise import moments
from assay.far_times import FarDate, FarTime

Maps = Literal["lossy"] | None
"""A map is a dict, or with None a list of pairs."""


def values_of(column: pa.Array | pa.ChunkedArray, maps: Maps = "lossy") -> list[Any]:
    try:
        return list(column.to_pylist(maps_as_pydicts=maps))
    except OverflowError:
        return [value_of(scalar, maps) for scalar in column]


def records_of(rows: pa.Table | pa.RecordBatch, maps: Maps = "lossy") -> list[dict[str, Any]]:
    columns = [(name, values_of(rows[at], maps)) for at, name in enumerate(rows.schema.names)]
    return [{name: values[at] for name, values in columns} for at in range(rows.num_rows)]


def value_of(scalar: pa.Scalar, maps: Maps = "lossy") -> Any:
    try:
        return scalar.as_py(maps_as_pydicts=maps)
    except OverflowError:
        kind = scalar.type
    if pa.types.is_struct(kind):
        return {field.name: value_of(scalar[at], maps) for at, field in enumerate(kind)}
    if pa.types.is_map(kind):
        pairs = zip(*(values_of(side, maps) for side in scalar.values.flatten()), strict=True)
        return dict(pairs) if maps else list(pairs)
    if kind.num_fields:
        return values_of(scalar.values, maps)
    if pa.types.is_dictionary(kind):
        return value_of(scalar.value, maps)
    if pa.types.is_date(kind):
        year, twin = moments.calendar_of(scalar.cast(pa.date32()).value * moments.DAY)
        return FarDate(year, twin.date())
    return _far_time(scalar.cast(pa.timestamp("us", kind.tz)).value, kind.tz)


def _far_time(micros: int, zone: str | None) -> FarTime:
    if zone is None:
        return FarTime(*moments.calendar_of(micros))
    offset = moments.offset_at(micros, moments.required_zone(zone))
    year, twin = moments.calendar_of(micros + offset)
    return FarTime(year, twin.replace(tzinfo=timezone(timedelta(microseconds=offset))))
