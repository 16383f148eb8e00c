"""Decimal arithmetic: Spark's precision and scale, rounding half up, and NULL on overflow."""

from decimal import Decimal

from pyspark.sql.types import DataType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise import numbers
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    holds,
    lit,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)

_WIDE_DIGITS = 76  # Sail has 256-bit decimals, which hold any exact sum or product
_SAIL_QUOTIENT_PLACES = 4  # it cuts a quotient off this far beyond the dividend's scale
_NEGATED_DIGITS = 34
_IMPLIED: dict[DataType, DecimalType] = {t.FLOAT: DecimalType(14, 7), t.DOUBLE: DecimalType(30, 15)}
_DEFAULT = DecimalType(38, 18)


def operand_type(value: Value) -> DecimalType:
    """Beside a decimal, a whole literal counts only with the digits that it has."""
    if value.type in (t.SHORT, t.INT, t.LONG) and value.constant is not None:
        return DecimalType(len(str(abs(value.constant))), 0)
    return t.as_decimal(value.type)


def implied_decimal(value: Value, mode: Mode) -> Value:
    """The value as a function that takes only decimals gets it."""
    source = value.type
    exact = t.is_integral(source) or isinstance(source, DecimalType)
    return cast(value, t.as_decimal(source) if exact else _IMPLIED.get(source, _DEFAULT), mode)


def result_type(operator: str, left: DecimalType, right: DecimalType) -> DecimalType:
    wholes = left.precision - left.scale, right.precision - right.scale
    scale = max(left.scale, right.scale)
    if operator == "*":
        return _capped(left.precision + right.precision + 1, left.scale + right.scale)
    if operator == "/":
        scale = max(6, left.scale + right.precision + 1)
        return _capped(wholes[0] + right.scale + scale, scale)
    if operator == "%":
        return _capped(min(wholes) + scale, scale)
    return _capped(max(wholes) + scale + 1, scale)


def calculate(operator: str, left: Value, right: Value, to: DecimalType | None = None) -> Value:
    """One of + - * / %, on decimal or integral values."""
    one, other = operand_type(left), operand_type(right)
    to = to or result_type(operator, one, other)
    if operator == "/":
        # A quotient that is cut off one place late rounds as the exact one does.
        scale = max(one.scale, to.scale + 1 - _SAIL_QUOTIENT_PLACES)
        one = DecimalType(one.precision - one.scale + scale, scale)
        digits = one.precision + _SAIL_QUOTIENT_PLACES + other.scale
    elif operator == "*":
        digits = one.precision + other.precision + 1
    else:
        wholes = one.precision - one.scale, other.precision - other.scale
        digits = max(wholes) + max(one.scale, other.scale) + 1
    if digits > t.MAX_DIGITS:
        one, other = DecimalType(_WIDE_DIGITS, one.scale), DecimalType(_WIDE_DIGITS, other.scale)
    return sail_try_cast(sail(operator, to, sail_cast(left, one), sail_cast(right, other)), to)


def change_sign(number: Value, *, absolute: bool) -> Value:
    """`-number`, or `abs(number)`. Spark rounds what it negates to 34 digits."""
    to = t.as_decimal(number.type)

    def exactly(number: Value) -> Value:
        return sail("abs", to, number) if absolute else calculate("-", lit(0), number, to)

    if to.precision <= _NEGATED_DIGITS:
        return exactly(number)

    def either(number: Value) -> Value:
        limit = constant(Decimal(10) ** (_NEGATED_DIGITS - to.scale), to)
        rounded = in_python(numbers.negated, to, number, given=(absolute,))
        return when(holds(">=", sail("abs", to, number), limit), rounded, exactly(number))

    return shared(number, either)


def _capped(precision: int, scale: int) -> DecimalType:
    """Past 38 digits the whole part is kept, and the fraction gives way down to 6 places."""
    if precision <= t.MAX_DIGITS:
        return DecimalType(precision, scale)
    return DecimalType(t.MAX_DIGITS, max(t.MAX_DIGITS - (precision - scale), min(scale, 6)))
