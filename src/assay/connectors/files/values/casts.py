"""Gives a typed file's plain values another type. NULL marks those that it would change."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.read.blocks import is_utf8
from assay.connectors.files.values import lossless_numbers, scalars
from assay.connectors.files.values.arrow_parts import is_bytes, is_text
from assay.connectors.files.values.local_times import in_zone

_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}
_DAY = 86_400 * 10**6


def cast(column: pa.Array, kind: pa.DataType, zone: str) -> pa.Array:
    source = column.type
    if is_text(source) or is_bytes(source):
        if kind == pa.string():
            return _decoded(column.cast(pa.binary()))
        if kind == pa.binary():
            return column.cast(kind)
    if scalars.is_number(source) and scalars.is_number(kind):
        return _numbers(column, kind)
    if scalars.is_moment(source) and scalars.is_moment(kind):
        return _moments(column, kind, zone)
    return pa.nulls(len(column), kind)


def _decoded(data: pa.Array) -> pa.Array:
    try:
        return data.cast(pa.string())
    except pa.ArrowInvalid:
        fits = [each is not None and is_utf8(each) for each in data.to_pylist()]
        return pc.if_else(fits, data, None).cast(pa.string())


def _numbers(column: pa.Array, kind: pa.DataType) -> pa.Array:
    floats = pa.types.is_floating(column.type)
    if floats and pa.types.is_floating(kind):
        near = column.cast(kind)
        same = pc.equal(near.cast(pa.float64()), column.cast(pa.float64()))
        return pc.if_else(pc.or_(same, pc.is_nan(near)), near, None)
    try:
        if _is_checked(column, kind):
            return column.cast(kind)
    except pa.ArrowException:  # some value does not fit, and only it is a misfit
        pass
    if floats:
        values = [lossless_numbers.of_float(each) for each in column.to_numpy(zero_copy_only=False)]
    else:
        values = [None if each is None else Decimal(each) for each in column.to_pylist()]
    fitted = {each: lossless_numbers.number(each, kind) for each in set(values) if each is not None}
    typed = pa.array([None if each is None else fitted[each] for each in values], kind)
    return pc.if_else(column.is_valid(), typed, None)


def _is_checked(column: pa.Array, kind: pa.DataType) -> bool:
    """Whether Arrow's cast keeps every value or fails."""
    if column.type == pa.float64() and pa.types.is_integer(kind):
        return bool((pc.max(pc.abs(column)).as_py() or 0) <= lossless_numbers.LAST_WHOLE_DOUBLE)
    if pa.types.is_decimal(column.type) and not pa.types.is_floating(kind):
        # It does not notice every overflow, so the ends are tried first.
        ends = pc.min_max(column).as_py().values()
        return all(lossless_numbers.number(end, kind) is not None for end in ends)
    return bool(pa.types.is_integer(column.type))


def _moments(column: pa.Array, kind: pa.DataType, zone: str) -> pa.Array:
    """A date is its midnight, and a time with no zone is one in the read's."""
    counts = _microseconds(column)
    was_instant, is_instant = (bool(getattr(each, "tz", None)) for each in (column.type, kind))
    if zone != "UTC" and was_instant and not is_instant:
        return pa.nulls(len(column), kind)  # two instants can show one time on the clock
    if zone != "UTC" and is_instant and not was_instant:
        return in_zone(counts, zone).cast(kind)
    if pa.types.is_date(kind):
        return _divided(counts, _DAY).cast(pa.int32()).cast(kind)
    return counts.cast(kind)


def _microseconds(column: pa.Array) -> pa.Array:
    kind = column.type
    counts = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()).cast(pa.int64())
    unit = getattr(kind, "unit", "ms")
    if unit == "ns":
        return _divided(counts, 1000)
    factor = _DAY if kind == pa.date32() else _MICROSECONDS[unit]
    last = np.iinfo(np.int64).max // factor
    fits = pc.and_(pc.greater_equal(counts, -last), pc.less_equal(counts, last))
    return pc.multiply(pc.if_else(fits, counts, None), factor)


def _divided(counts: pa.Array, by: int) -> pa.Array:
    whole = pc.divide(counts, by)
    return pc.if_else(pc.equal(pc.multiply(whole, by), counts), whole, None)
