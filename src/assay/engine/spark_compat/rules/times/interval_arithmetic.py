"""Arithmetic of intervals with each other, and with numbers."""

from collections.abc import Sequence

from pyspark.sql.types import YearMonthIntervalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Mode
from assay.engine.spark_compat.rowwise import intervals
from assay.engine.spark_compat.rules import arithmetic
from assay.engine.spark_compat.rules.casts import cast, unified
from assay.engine.spark_compat.rules.casts_of_intervals import scaled
from assay.engine.spark_compat.rules.times.calendar_intervals import (
    calendar_interval,
    from_list,
    with_parts,
)
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    from_count,
    long,
    resized,
)
from assay.engine.spark_compat.value import Value, sail, sail_cast, shared

_INVALID = "[INTERVAL_ARITHMETIC_OVERFLOW] An interval is divided by zero, or would be too long."


def operate(call: Call, lenient: bool) -> Value:
    if len(call.args) == 1:
        return _with_sign(call)
    if call.name in ("*", "/"):
        interval, number = call.args if t.is_interval(call.args[0].type) else reversed(call.args)
        return _scaled(interval, number, call, lenient)
    left, right = unified(call, call.args)
    if left.type == t.CALENDAR_INTERVAL:
        return _by_parts(call.name, left, right, call.mode, lenient)
    if call.name == "div":
        dividend, divisor = (sail_cast(count_of(it), t.LONG) for it in (left, right))
        return arithmetic.RULES["div"](call.having(dividend, divisor))
    total = exactly(call.name, count_of(left), count_of(right), lenient=lenient)
    return from_count(total, left.type, lenient=lenient)


def negated(interval: Value, mode: Mode, lenient: bool) -> Value:
    if interval.type == t.CALENDAR_INTERVAL:
        return _by_parts("-", calendar_interval(*[long(0)] * 3), interval, mode, lenient)
    opposite = exactly("-", long(0), count_of(interval), lenient=lenient)
    return from_count(opposite, interval.type, lenient=lenient)


def _with_sign(call: Call) -> Value:
    (interval,) = call.args
    if call.name in ("+", "positive"):
        return sail_cast(interval, interval.type)
    if call.name in ("-", "negative"):
        return negated(interval, call.mode, lenient=False)
    if call.name == "abs":
        size = shared(count_of(interval), lambda it: exactly("*", it, _sign(it)))
        return from_count(size, interval.type)
    return _sign(count_of(interval))


def _sign(count: Value) -> Value:
    return sail("signum", t.DOUBLE, sail_cast(count, t.DOUBLE))


def _scaled(interval: Value, number: Value, call: Call, lenient: bool) -> Value:
    if interval.type == t.CALENDAR_INTERVAL:
        factor, given = cast(number, t.DOUBLE, call.mode), (call.name, call.mode.ansi, lenient)

        def slowly(*parts: Value) -> Value:
            return from_list(intervals.scaled, *parts, factor, given=given)

        return with_parts(interval, slowly)
    to = t.MONTHS if isinstance(interval.type, YearMonthIntervalType) else t.DURATION

    def compute(count: Value, number: Value) -> Value:
        return resized(scaled(count, call.name, number), count.type, lenient=True)

    count = count_of(interval)
    if call.name == "*" and t.is_integral(number.type):
        return from_count(exactly("*", count, number, lenient=lenient), to, lenient=lenient)
    return from_count(or_failure([count, number], compute, _INVALID, lenient=lenient), to)


def _by_parts(operator: str, left: Value, right: Value, mode: Mode, lenient: bool) -> Value:
    def short(count: Value) -> Value:
        if lenient or (count.constant is not None and abs(count.constant) < 2**31):
            return resized(count, t.INT, lenient=True)
        return cast(count, t.INT, mode)

    def combine(ones: Sequence[Value], others: Sequence[Value]) -> Value:
        pairs = zip(ones, others, strict=True)
        months, days, micros = (exactly(operator, *pair, lenient=lenient) for pair in pairs)
        return calendar_interval(short(months), short(days), micros)

    return with_parts(left, lambda *ones: with_parts(right, lambda *others: combine(ones, others)))
