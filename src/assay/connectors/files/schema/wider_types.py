"""Chooses, among the types that a column may widen to, the narrowest that holds new values."""

from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import types as T

from assay.connectors.files.schema.value_types import digits_of, wider
from assay.connectors.files.values import lossless_numbers
from assay.logical.type_widening import widens

_DOUBLE, _FLOAT = T.DoubleType(), T.FloatType()
_WHOLE: dict[T.DataType, pa.DataType] = {
    T.ByteType(): pa.int8(),
    T.ShortType(): pa.int16(),
    T.IntegerType(): pa.int32(),
    T.LongType(): pa.int64(),
}
_PRECISION = 38


class Size(NamedTuple):
    """What a number asks of a type."""

    whole: int
    scale: int
    double: bool
    """A double holds it."""
    integer: T.DataType | None
    """The narrowest integer type that holds it, if it is spelt as an integer."""


def size_of(text: str) -> Size:
    """Of a number in plain spelling."""
    value = Decimal(text)
    if not value.is_finite():
        return Size(_PRECISION + 1, 0, double=True, integer=None)
    integers = (
        kind for kind, arrow in _WHOLE.items() if lossless_numbers.number(value, arrow) is not None
    )
    return Size(
        whole=value.adjusted() + 1,
        scale=-int(value.as_tuple().exponent),
        double=lossless_numbers.spelt(text, pa.float64()) is not None,
        integer=next(integers, None) if text.lstrip("-").isdigit() else None,
    )


def to_hold_type(known: T.DataType, stated: T.DataType) -> T.DataType:
    """For a file that states its type. `known` if no wider type holds both."""
    both = wider(known, stated)
    return both if both is not None and widens(known, both) else known


def to_hold_numbers(known: T.DataType, sizes: Collection[Size]) -> T.DataType:
    """The narrowest type that holds these too. Those that none can hold are left out."""
    doubles = {size for size in sizes if size.double}
    if known in (_FLOAT, _DOUBLE):
        return _DOUBLE if doubles else known
    whole, scale = digits_of(known)
    decimals = {one for one in sizes if max(one.whole, whole) + max(one.scale, scale) <= _PRECISION}
    usable = decimals | doubles if widens(known, _DOUBLE) else decimals
    integers = [size.integer for size in usable if size.integer]
    if known in _WHOLE and len(integers) == len(usable):
        return max([known, *integers], key=list(_WHOLE).index)
    if widens(known, _DOUBLE) and usable == doubles:
        return _DOUBLE
    whole = max([whole, *(size.whole for size in decimals)])
    scale = max([scale, *(size.scale for size in decimals if whole + size.scale <= _PRECISION)])
    return T.DecimalType(whole + scale, scale)
