"""The arithmetic operators, where an operand is a date, a timestamp, a time or an interval."""

from dataclasses import replace

from pyspark.sql.types import DataType, DayTimeIntervalType, TimeType, YearMonthIntervalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Mode
from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rules.casts import cast, try_cast
from assay.engine.spark_compat.rules.nested.containers import all_shared
from assay.engine.spark_compat.rules.times import interval_arithmetic, shifts, times_of_day, zones
from assay.engine.spark_compat.rules.times.calendar_intervals import with_parts
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    from_count,
    plain,
    resized,
)
from assay.engine.spark_compat.rules.times.gregorian import months_later
from assay.engine.spark_compat.value import Value, both_shared, holds, when

_TRIED = {"try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/"}
_OPERATORS = {"+", "-", "*", "/", "div", "abs", "negative", "positive", "sign", "signum", *_TRIED}
_DAYS = DayTimeIntervalType(DayTimeIntervalType.DAY)


def is_temporal(call: Call) -> bool:
    return call.name in _OPERATORS and any(map(t.is_temporal, call.types))


def operate(call: Call) -> Value:
    """Overflow fails with ANSI off too. The `try_` functions give NULL in its place."""
    lenient = call.name in _TRIED
    call = replace(call, name=_TRIED.get(call.name, call.name))
    if call.name not in ("+", "-") or len(call.args) == 1:
        return interval_arithmetic.operate(call, lenient)
    left, right = call.args
    if call.name == "+" and (_is_point(right) or right.type == t.STRING):
        left, right = right, left
    if not _is_point(left) and not _is_point(right) and left.type != t.STRING:
        return interval_arithmetic.operate(call, lenient)
    if right.type == t.NULL and call.name == "+":
        right = cast(right, t.DURATION, call.mode)
    if t.is_integral(right.type):
        return days_later(left, right, call.name)
    if not t.is_interval(right.type):
        return _difference(left, right, call.mode, lenient)
    if call.name == "-":
        right = interval_arithmetic.negated(right, call.mode, lenient)
    return _shifted(left, right, call.mode, lenient)


def days_later(date: Value, days: Value, operator: str = "+") -> Value:
    return from_count(plain(operator, count_of(date), days), t.DATE)


def _is_point(value: Value) -> bool:
    return t.is_temporal(value.type) and not t.is_interval(value.type)


def _converted(value: Value, to: DataType, mode: Mode, lenient: bool) -> Value:
    """Spark casts a constant before the query runs, where no `try_` function catches its error."""
    return (try_cast if lenient and not value.is_constant else cast)(value, to, mode)


def _shifted(start: Value, interval: Value, mode: Mode, lenient: bool) -> Value:
    if isinstance(start.type, TimeType):
        return times_of_day.later(start, interval, lenient)
    if start.type == t.STRING:
        moved = _shifted(_converted(start, t.TIMESTAMP, mode, lenient), interval, mode, lenient)
        return cast(moved, t.STRING, mode)
    if start.type == t.DATE:
        if interval.type == _DAYS:
            return days_later(start, plain("div", count_of(interval), DAY))
        if isinstance(interval.type, YearMonthIntervalType):
            days = months_later(count_of(start), count_of(interval))
            return from_count(days, t.DATE, lenient=lenient)
        if interval.type == t.CALENDAR_INTERVAL:
            return with_parts(interval, lambda *parts: _date_by_parts(start, parts, mode, lenient))
        start = _converted(start, t.TIMESTAMP, mode, lenient)
    instant, zone = count_of(start), zones.zone_of(start, mode)
    if isinstance(interval.type, YearMonthIntervalType):
        moved = shifts.by_months(instant, count_of(interval), zone, lenient)
    elif isinstance(interval.type, DayTimeIntervalType):
        moved = shifts.by_duration(instant, count_of(interval), zone, lenient)
    else:
        moved = with_parts(interval, lambda *parts: _by_parts(instant, parts, zone, lenient))
    return from_count(moved, start.type)


def _by_parts(instant: Value, parts: tuple[Value, ...], zone: str, lenient: bool) -> Value:
    months, days, micros = parts
    moved = shifts.by_days(shifts.by_months(instant, months, zone, lenient), days, zone, lenient)
    return exactly("+", moved, micros, lenient=lenient)


def _date_by_parts(date: Value, parts: tuple[Value, ...], mode: Mode, lenient: bool) -> Value:
    """With ANSI on and in `try_add`, an interval that has hours or less is an error."""

    def by_days(date: Value, months: Value, days: Value, micros: Value) -> Value:
        moved = count_of(date) if months.constant == 0 else months_later(count_of(date), months)
        end = from_count(plain("+", resized(moved, t.LONG), days), t.DATE, lenient=lenient)
        return end if micros.constant == 0 else when(holds("==", micros, 0), end)

    def by_clock(date: Value, *parts: Value) -> Value:
        midnight = count_of(cast(date, t.TIMESTAMP, mode))
        moved = _by_parts(midnight, parts, mode.zone, lenient)
        end = from_count(zones.local_day(moved, mode.zone), t.DATE)
        return when(holds("==", parts[2], 0), by_days(date, *parts), end)

    if parts[2].constant == 0:
        return all_shared([date, *parts], by_days)
    if not (mode.ansi or lenient):
        return all_shared([date, *parts], by_clock)
    message = "[INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION] A date cannot move by hours or less."
    return or_failure([date, *parts], by_days, message, lenient=lenient)


def _difference(left: Value, right: Value, mode: Mode, lenient: bool) -> Value:
    """It is measured on the clock, so that a day of 23 hours is still a day."""
    to = t.common([it.type for it in (left, right) if _is_point(it)], ansi=mode.ansi)
    assert to is not None
    to = t.LOCAL_TIMESTAMP if t.LOCAL_TIMESTAMP in (left.type, right.type) else to
    end, start = (_converted(it, to, mode, lenient) for it in (left, right))
    zone = zones.zone_of(end, mode)

    def between(end: Value, start: Value) -> Value:
        change = plain("-", zones.offset_at(end, zone), zones.offset_at(start, zone))
        return exactly("+", exactly("-", end, start, lenient=lenient), change, lenient=lenient)

    if to == t.DATE:
        days = plain("-", resized(count_of(end), t.LONG), count_of(start))
        return from_count(exactly("*", days, DAY, lenient=lenient), _DAYS)
    counts = count_of(end), count_of(start)
    micros = between(*counts) if zones.is_fixed(zone) else both_shared(*counts, between)
    return from_count(micros, times_of_day.DIFFERENCE if isinstance(to, TimeType) else t.DURATION)
