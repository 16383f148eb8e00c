"""The whole numbers behind dates, timestamps, intervals and times, and exact sums of them.

A date counts days and an interval of years counts months, as INT. The rest count microseconds.
"""

from collections.abc import Callable
from operator import add, mod, mul, sub

from pyspark.sql.types import (
    DataType,
    DayTimeIntervalType,
    DecimalType,
    TimeType,
    YearMonthIntervalType,
)

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.calendar import toward_zero
from assay.engine.spark_compat.value import Value, constant, sail, sail_cast, sail_try_cast
from assay.logical import build
from assay.logical.tree import Expression

WHOLE = DecimalType(20, 0)
"""It holds the sum of any two counts."""

_MONTH = YearMonthIntervalType(YearMonthIntervalType.MONTH)
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "pmod": mod,
    "div": toward_zero,
    "%": lambda number, divisor: number - toward_zero(number, divisor) * divisor,
}


class Counted(Value):
    """A value that was made from its count, so that the next rule need not turn it back."""

    def __init__(self, made: Value, count: Value) -> None:
        super().__init__(made.expr, made.type, [made])
        self.nodes, self.count = made.nodes, count


def count_of(value: Value) -> Value:
    source = value.type
    if isinstance(value, Counted):
        return value.count
    if value.expr.literal.HasField("year_month_interval"):
        return _literal(t.INT, integer=value.expr.literal.year_month_interval)
    if value.constant is not None:
        return resized(long(value.constant), t.INT if source == t.DATE else t.LONG)
    if source == t.DATE:
        return sail("unix_date", t.INT, value)
    if source == t.LOCAL_TIMESTAMP:
        return count_of(sail("-", t.DURATION, value, constant(0, source)))
    if isinstance(source, DayTimeIntervalType):
        return count_of(sail("+", t.TIMESTAMP, constant(0, t.TIMESTAMP), value))
    if isinstance(source, YearMonthIntervalType):
        return sail_cast(with_units(value, _MONTH), t.INT)
    if isinstance(source, TimeType):
        return sail_cast(sail_cast(value, t.TIME), t.LONG)
    return sail("unix_micros", t.LONG, value)


def from_count(count: Value, to: DataType, *, lenient: bool = False) -> Value:
    """A count that is too large for the type fails. With `lenient` it gives NULL."""
    is_short = to == t.DATE or isinstance(to, YearMonthIntervalType)
    count = resized(count, t.INT if is_short else t.LONG, lenient=lenient)
    if to == t.DATE:
        made = sail("date_from_unix_date", to, count)
    elif to in t.TIMESTAMPS:
        made = sail_cast(sail("timestamp_micros", t.TIMESTAMP, count), to)
    elif isinstance(to, DayTimeIntervalType):
        made = sail_cast(_duration(count), to)
    else:
        made = sail_cast(with_units(count, _MONTH if is_short else t.TIME), to)
    return Counted(made, count)


def with_units(value: Value, to: DataType) -> Value:
    """A cast that tells Sail an interval's units, for another cast that goes by them."""
    return Value(build.cast(value.expr, to), to, [value])


def long(number: int) -> Value:
    return _literal(t.LONG, long=number)


def resized(whole: Value, to: DataType, *, lenient: bool = False) -> Value:
    if whole.type == to:
        return whole
    if type(whole.constant) is int and abs(whole.constant) < 2**31 and to in (t.INT, t.LONG):
        return long(whole.constant) if to == t.LONG else _literal(to, integer=whole.constant)
    return (sail_try_cast if lenient else sail_cast)(whole, to)


def exactly(operator: str, left: Value, right: Value | int, *, lenient: bool = False) -> Value:
    """A sum, difference or product as BIGINT. Overflow fails, or with `lenient` gives NULL."""
    left = resized(left, t.LONG)
    right = long(right) if isinstance(right, int) else resized(right, t.LONG)
    if right.constant == (1 if operator == "*" else 0):
        return left
    if left.constant is not None and right.constant is not None:
        known = _OPERATORS[operator](left.constant, right.constant)
        if abs(known) < 2**63:
            return long(known)
    if left.constant == 0 and operator == "+":
        return right
    if lenient:
        name = {"+": "try_add", "-": "try_subtract", "*": "try_multiply"}[operator]
        return sail(name, t.LONG, left, right)
    if operator == "*":
        wide = DecimalType(19, 0)
        return sail_cast(sail("*", WHOLE, sail_cast(left, wide), sail_cast(right, wide)), t.LONG)
    # Sail lets whole numbers wrap, and checks timestamps.
    start = sail("timestamp_micros", t.TIMESTAMP, left)
    return count_of(sail(operator, t.TIMESTAMP, start, _duration(right)))


def plain(operator: str, left: Value, right: Value | int) -> Value:
    """One of + - * div % pmod, in the type of `left`. It wraps, and the divisor is not zero."""
    right = resized(long(right) if isinstance(right, int) else right, left.type)
    if operator in "+-" and right.constant == 0:
        return left
    if left.constant is not None and right.constant is not None:
        known = _OPERATORS[operator](left.constant, right.constant)
        if abs(known) < 2 ** (t.BITS[left.type] - 1):
            return resized(long(known), left.type)
    if operator != "div":
        return sail(operator, left.type, left, right)
    return resized(sail(operator, t.LONG, left, right), left.type)


def floor_divided(micros: Value, unit: int, plus: Value | None = None) -> Value:
    """`(micros + plus) // unit`, with no operand repeated. `unit` and `plus` are multiples of 8.

    An eighth of any count leaves room to lift it above zero, where division rounds down.
    """
    if micros.constant is not None and (plus is None or plus.constant is not None):
        return long((micros.constant + (plus.constant if plus else 0)) // unit)
    step = unit // 8
    lift = 2**61 // step
    eighths = sail("shiftright", t.LONG, micros, 3)
    if plus is not None and plus.constant != 0:
        eighths = plain("+", eighths, sail("shiftright", t.LONG, plus, 3))
    return plain("-", plain("div", plain("+", eighths, lift * step), step), lift)


def _duration(micros: Value) -> Value:
    if micros.constant is not None:
        return _literal(t.DURATION, day_time_interval=micros.constant)
    return sail("*", t.DURATION, _literal(t.DURATION, day_time_interval=1), micros)


def _literal(data_type: DataType, **field: int) -> Value:
    made = Expression()
    ((name, number),) = field.items()
    setattr(made.literal, name, number)
    return Value(made, data_type)
