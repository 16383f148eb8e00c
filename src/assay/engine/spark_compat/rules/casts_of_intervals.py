"""Casts from intervals, and from numbers to them. A number counts the interval's last unit."""

from decimal import Decimal

from pyspark.sql.types import DataType, DayTimeIntervalType, DecimalType, YearMonthIntervalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.calendar import MICROS
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    from_count,
    long,
    plain,
    with_units,
)
from assay.engine.spark_compat.value import Value, constant, sail, sail_cast, sail_try_cast

_WIDE = 76


def from_interval(interval: Value, to: DataType) -> Value:
    """NULL where the number does not fit."""
    source = interval.type
    if to == t.STRING:
        return sail_cast(with_units(interval, source), to)
    count, unit = count_of(interval), last_unit(source)
    if t.is_interval(to):
        return from_count(_cut_to(count, last_unit(to)), to)
    if isinstance(to, DecimalType) and unit == MICROS["second"]:
        return sail_try_cast(as_seconds(count), to)
    return sail_try_cast(plain("div", count, unit), to)


def number_as_interval(number: Value, to: DataType) -> Value:
    """NULL where it is too long."""
    return from_count(scaled(long(last_unit(to)), "*", number), to, lenient=True)


def scaled(count: Value, operator: str, number: Value) -> Value:
    """A count times a number or divided by it, rounded half up. NULL if BIGINT cannot hold it."""
    if operator == "*" and t.is_integral(number.type):
        return exactly("*", count, number, lenient=True)
    if number.type in t.FLOATS:
        one, other = sail_cast(count, t.DOUBLE), sail_cast(number, t.DOUBLE)
        other = sail("+", t.DOUBLE, other, 0.0)  # Sail tells -0.0 from 0.0
    else:
        digits = t.MAX_DIGITS if t.is_integral(number.type) else _WIDE
        one = sail_cast(count, DecimalType(digits, 0))
        other = sail_cast(number, DecimalType(digits, t.as_decimal(number.type).scale))
    if operator == "/":
        other = sail("nullif", other.type, other, sail_cast(long(0), other.type))
    rounded = sail_try_cast(sail(operator, other.type, one, other), DecimalType(t.MAX_DIGITS, 0))
    return sail_try_cast(rounded, t.LONG)


def as_seconds(micros: Value) -> Value:
    millionth = constant(Decimal("0.000001"), DecimalType(6, 6))
    return sail("*", DecimalType(26, 6), sail_cast(micros, DecimalType(19, 0)), millionth)


def last_unit(interval: DataType) -> int:
    if isinstance(interval, YearMonthIntervalType):
        return (12, 1)[interval.endField]
    assert isinstance(interval, DayTimeIntervalType)
    return MICROS[("day", "hour", "minute", "second")[interval.endField]]


def _cut_to(count: Value, unit: int) -> Value:
    """An interval that ends in seconds keeps their fractions."""
    if unit in (1, MICROS["second"]):
        return count
    if count.constant is not None and count.constant % unit == 0:
        return count
    return plain("*", plain("div", count, unit), unit)
