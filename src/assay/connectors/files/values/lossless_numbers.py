"""Gives a number a type only if it then reads back as the same number."""

from decimal import Context, Decimal

import numpy as np
import pyarrow as pa

LAST_WHOLE_DOUBLE = 1 << 53
"""A double holds every whole number up to this one."""
CODE = r"^[-+−(]?0\d|^\+[\d ]+$"
"""Postcodes and telephone numbers, which as numbers would lose their first characters."""

_WIDE = Context(prec=100)
_AMOUNTS = 10**12


def number(value: Decimal, kind: pa.DataType) -> int | float | Decimal | None:
    """None if the type does not hold it."""
    if pa.types.is_floating(kind):
        return _single(value) if kind == pa.float32() else _double(value)
    if not value.is_finite() or (value and value.adjusted() > 38):
        return None
    decimal = pa.types.is_decimal(kind)
    fitted = _WIDE.quantize(value, Decimal(1).scaleb(-kind.scale if decimal else 0))
    if fitted != value:
        return None
    if decimal:
        return fitted if fitted.copy_abs() < 10 ** (kind.precision - kind.scale) else None
    bound = 1 << (kind.bit_width - 1)
    return int(fitted) if -bound <= fitted < bound else None


def spelt(text: str, kind: pa.DataType) -> int | float | Decimal | None:
    """The same for a number in plain spelling.

    C and NumPy print the double 0.1 as 0.10000000000000001, and such digits can be had again by
    printing as many. That is not assumed of long ids and amounts, where it would be chance.
    """
    value = Decimal(text)
    fitted = number(value, kind)
    if fitted is None and kind == pa.float64() and (abs(value) < _AMOUNTS or "e" in text.lower()):
        near, digits = float(value), len(value.as_tuple().digits)
        return near if Decimal(f"{near:.{digits - 1}e}") == value else None
    return fitted


def of_float(value: np.floating) -> Decimal | None:
    """The number that it prints as. None for a whole one that is really another."""
    printed = Decimal(str(value))
    return None if value.is_integer() and printed != int(value) else printed


def _double(value: Decimal) -> float | None:
    near = float(value)
    if not value.is_finite():
        return near
    # An id must survive a cast to BIGINT too, which goes by the bits and not by the digits shown.
    long_id = abs(near) > LAST_WHOLE_DOUBLE and int(value.as_tuple().exponent) <= 0
    same = Decimal(repr(near)) == value and (not long_id or Decimal(near) == value)
    return near if same else None


def _single(value: Decimal) -> float | None:
    """To the bit, as most of what is computed from a FLOAT makes it a double first."""
    with np.errstate(over="ignore"):
        near = float(np.float32(value))
    return near if not value.is_finite() or Decimal(near) == value else None
