"""Dates, timestamps and intervals from numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from pyspark.sql.types import DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import calendar, moments
from assay.engine.spark_compat.rowwise.calendar import MICROS
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.times import zones
from assay.engine.spark_compat.rules.times.calendar_intervals import calendar_interval, micros_in
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    from_count,
    long,
    resized,
)
from assay.engine.spark_compat.rules.times.gregorian import days_of
from assay.engine.spark_compat.rules.times.times_of_day import since_midnight
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, holds, sail_cast, sail_try_cast, when

RULES = Family()

_INVALID = (
    "[DATETIME_FIELD_OUT_OF_BOUNDS] These fields are not a valid date or time, and ANSI mode is on."
)
_CLOCK = (MICROS["hour"], MICROS["minute"], 1)


@RULES.rule("make_date")
def date(call: Call) -> Value:
    return from_count(or_failure(call.args, days_of, _INVALID, lenient=not call.mode.ansi), t.DATE)


@RULES.rule(
    "make_timestamp make_timestamp_ltz make_timestamp_ntz "
    "try_make_timestamp try_make_timestamp_ltz try_make_timestamp_ntz"
)
def timestamp(call: Call) -> Value:
    to = t.LOCAL_TIMESTAMP if call.name.endswith("_ntz") else t.TIMESTAMP
    tried = call.name == "try_make_timestamp_ntz"  # the others fail on a date beyond their range
    own_zone = call.mode.zone if to == t.TIMESTAMP else "UTC"

    def instant(days: Value, time: Value, zone: Sequence[Value]) -> Value:
        local = exactly("+", exactly("*", days, DAY, lenient=tried), time, lenient=tried)
        named = zone[0].constant if zone else own_zone
        if moments.zone_named(named or ""):
            return zones.instant_of(local, named)
        # Spark takes an unknown zone for one more invalid field, unless it folds the call.
        is_field = len(call.args) > 6 and not all(it.is_constant for it in call.args)
        slowly = calendar.instant_if_valid if is_field else calendar.to_utc_timestamp
        return in_python(slowly, t.LONG, local, *zone)

    def from_fields(*fields: Value) -> Value:
        year, month, day, hour, minute, micros, *zone = fields
        time = since_midnight(hour, minute, micros, most=60 * SECOND)
        return instant(days_of(year, month, day), time, zone)

    if len(call.args) < 6:
        day, *rest = call.args
        return from_count(
            instant(count_of(day), count_of(rest[0]) if rest else long(0), rest[1:]), to
        )
    fields = [*call.args[:5], _micros(call.args[5], 16, call), *call.args[6:]]
    lenient = call.name.startswith("try_") or not call.mode.ansi
    return from_count(or_failure(fields, from_fields, _INVALID, lenient=lenient), to)


@RULES.rule("timestamp_seconds timestamp_millis timestamp_micros")
def since_epoch(call: Call) -> Value:
    """Unlike a cast, it fails on a number that a timestamp cannot hold exactly."""
    (number,) = call.args
    unit = {"seconds": SECOND, "millis": 1000, "micros": 1}[call.name.rpartition("_")[2]]
    if number.type in t.FLOATS:
        return cast(number, t.TIMESTAMP, replace(call.mode, ansi=False))
    if not isinstance(number.type, DecimalType):
        return from_count(exactly("*", number, unit), t.TIMESTAMP)
    if number.type.scale <= 6 and number.type.precision - number.type.scale <= 12:
        return cast(number, t.TIMESTAMP, call.mode)

    def exact_micros(seconds: Value) -> Value:
        rounded = sail_try_cast(seconds, DecimalType(19, 6))
        wide = DecimalType(76, max(t.as_decimal(seconds.type).scale, 6))
        is_exact = holds("==", sail_cast(rounded, wide), sail_cast(seconds, wide))
        return when(is_exact, micros_in(rounded))

    message = "[ARITHMETIC_OVERFLOW] These seconds have more digits than a timestamp holds."
    return from_count(or_failure([number], exact_micros, message), t.TIMESTAMP)


@RULES.rule("make_dt_interval")
def day_time_interval(call: Call) -> Value:
    *fields, seconds = _padded(call, 4)
    micros = _total([*fields, _micros(seconds, 18, call)], (DAY, *_CLOCK), lenient=False)
    return from_count(micros, t.DURATION)


@RULES.rule("make_interval try_make_interval")
def interval(call: Call) -> Value:
    *fields, seconds = _padded(call, 7)
    lenient = call.name.startswith("try_") or not call.mode.ansi

    def short(large: Value, size: int, small: Value) -> Value:
        product = resized(exactly("*", large, size), t.INT, lenient=lenient)
        return resized(exactly("+", product, small), t.INT, lenient=lenient)

    micros = _total([*fields[4:], _micros(seconds, 18, call)], _CLOCK, lenient)
    return calendar_interval(
        short(fields[0], 12, fields[1]), short(fields[2], 7, fields[3]), micros
    )


def _micros(seconds: Value, digits: int, call: Call) -> Value:
    if type(seconds.constant) is int and abs(seconds.constant) < 10**9:
        return long(seconds.constant * SECOND)
    return micros_in(cast(seconds, DecimalType(digits, 6), call.mode))


def _padded(call: Call, count: int) -> list[Value]:
    return [*call.args, *[long(0)] * count][:count]


def _total(amounts: Sequence[Value], sizes: Sequence[int], lenient: bool) -> Value:
    terms = (exactly("*", *pair, lenient=lenient) for pair in zip(amounts, sizes, strict=True))
    return reduce(lambda one, other: exactly("+", one, other, lenient=lenient), terms)
