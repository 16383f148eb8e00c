"""The TIME type. A value that is out of range fails, with ANSI off too."""

from pyspark.sql.types import DataType, DayTimeIntervalType, DecimalType, TimeType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import calendar, time_patterns
from assay.engine.spark_compat.rowwise.calendar import MICROS
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND
from assay.engine.spark_compat.rules.cast_pairs import require_compared
from assay.engine.spark_compat.rules.casts import cast, try_cast
from assay.engine.spark_compat.rules.casts_of_intervals import as_seconds
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.times import zones
from assay.engine.spark_compat.rules.times.calendar_intervals import micros_in
from assay.engine.spark_compat.rules.times.checks import all_of, or_failure, within
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    from_count,
    long,
    plain,
    resized,
)
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Operand, Value, holds, sail, sail_cast, when

RULES = Family()

DIFFERENCE = DayTimeIntervalType(DayTimeIntervalType.HOUR, DayTimeIntervalType.SECOND)

_OUT_OF_RANGE = "[DATETIME_FIELD_OUT_OF_BOUNDS] A TIME must lie from 00:00:00 to 23:59:59.999999."
_UNITS = {"seconds": SECOND, "millis": 1000, "micros": 1}


@RULES.rule("make_time")
def assemble(call: Call) -> Value:
    hour, minute, second = call.args
    parts = [hour, minute, micros_in(cast(second, DecimalType(16, 6), call.mode))]
    return from_count(or_failure(parts, since_midnight, _OUT_OF_RANGE), t.TIME)


@RULES.rule("current_time")
def read_clock(call: Call) -> Value:
    precision = folded(call, 0) if call.args else 6
    require_compared(t.TIME, to := TimeType(precision), ansi=False)
    now = zones.time_of_day(count_of(sail("now", t.TIMESTAMP)), call.mode.zone)
    return cast(from_count(now, t.TIME), to, call.mode)


@RULES.rule("to_time try_to_time")
def parse(call: Call) -> Value:
    def read(text: Value, pattern: Value | None = None) -> Value:
        if pattern is None:
            return try_cast(text, t.TIME, call.mode)
        local = in_python(time_patterns.parse_moment, t.LONG, text, pattern, given=(None,))
        return from_count(plain("pmod", local, DAY), t.TIME)

    message = "[CANNOT_PARSE_TIME] A value is not a valid TIME. Use try_to_time to get NULL."
    return or_failure(call.args, read, message, lenient=call.name == "try_to_time")


@RULES.rule("time_from_seconds time_from_millis time_from_micros")
def from_number(call: Call) -> Value:
    (number,) = call.args
    unit = _UNITS[call.name.rpartition("_")[2]]
    if t.is_integral(number.type):
        return _checked(exactly("*", number, unit), t.TIME, lenient=False)
    return _checked(in_python(calendar.exact_micros, t.LONG, number), t.TIME, lenient=False)


@RULES.rule("time_to_seconds time_to_millis time_to_micros")
def to_number(call: Call) -> Value:
    micros, unit = count_of(call.args[0]), _UNITS[call.name.rpartition("_")[2]]
    if unit == SECOND:
        return sail_cast(as_seconds(micros), DecimalType(14, 6))
    return plain("div", micros, unit)


@RULES.rule("time_trunc")
def truncate(call: Call) -> Value:
    def cut(unit: Value, time: Value) -> Value:
        return plain("-", count_of(time), plain("%", count_of(time), _size(unit)))

    message = "[INVALID_PARAMETER_VALUE] The unit of `time_trunc` must be from HOUR to MICROSECOND."
    return from_count(or_failure(call.args, cut, message), call.args[1].type)


def later(time: Value, interval: Value, lenient: bool) -> Value:
    assert isinstance(interval.type, DayTimeIntervalType)
    to = t.TIME if interval.type.endField == interval.type.SECOND else time.type
    micros = exactly("+", count_of(time), count_of(interval), lenient=lenient)
    return _checked(micros, to, lenient)


def since_midnight(hour: Value, minute: Value, micros: Value, most: int = 60 * SECOND - 1) -> Value:
    """NULL if a field is out of range. It repeats its operands."""
    minutes = plain("+", plain("*", resized(hour, t.LONG), 60), minute)
    is_valid = all_of(within(hour, 0, 23), within(minute, 0, 59), within(micros, 0, most))
    return when(is_valid, plain("+", plain("*", minutes, MICROS["minute"]), micros))


def _checked(micros: Value, to: DataType, lenient: bool) -> Value:
    def in_range(micros: Value) -> Value:
        return when(within(micros, 0, DAY - 1), micros)

    return from_count(or_failure([micros], in_range, _OUT_OF_RANGE, lenient=lenient), to)


def _size(unit: Value) -> Value:
    branches: list[Operand] = []
    for name, size in MICROS.items():
        if size < DAY:
            branches += holds("==", sail("lower", t.STRING, unit), name), long(size)
    return when(*branches)
