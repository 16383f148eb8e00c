"""Functions that move dates and timestamps, cut them off and measure between them."""

from collections.abc import Callable, Mapping

from pyspark.sql.types import DataType, DecimalType, YearMonthIntervalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import calendar, moments
from assay.engine.spark_compat.rowwise.calendar import MICROS, MONTHS
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.date_arithmetic import days_later
from assay.engine.spark_compat.rules.times import gregorian, shifts, zones
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.rules.times.counts import (
    WHOLE,
    count_of,
    exactly,
    floor_divided,
    from_count,
    long,
    plain,
)
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Operand,
    Value,
    both_shared,
    holds,
    lit,
    null,
    sail,
    sail_cast,
    shared,
    when,
)
from assay.errors import CodeError

RULES = Family()

_DATE_LEVELS = {
    "year": "year yyyy yy",
    "quarter": "quarter",
    "month": "month mon mm",
    "week": "week",
}
_TIME_LEVELS = {"day": "day dd"} | {unit: unit for unit, size in MICROS.items() if size < DAY}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@RULES.rule("date_add dateadd date_sub timestampadd")
def add(call: Call) -> Value:
    if len(call.args) == 2:
        return days_later(call.args[0], call.args[1], "-" if call.name == "date_sub" else "+")
    _, count, start = call.args
    unit, instant, zone = _unit(call), count_of(start), zones.zone_of(start, call.mode)
    if unit in MONTHS:
        moved = shifts.by_months(instant, exactly("*", count, MONTHS[unit]), zone)
    elif MICROS[unit] >= DAY:
        moved = shifts.by_days(instant, exactly("*", count, MICROS[unit] // DAY), zone)
    else:
        moved = exactly("+", instant, exactly("*", count, MICROS[unit]))
    return from_count(moved, start.type)


@RULES.rule("add_months")
def add_months(call: Call) -> Value:
    return from_count(gregorian.months_later(count_of(call.args[0]), call.args[1]), t.DATE)


@RULES.rule("datediff date_diff timestampdiff")
def subtract(call: Call) -> Value:
    if len(call.args) == 2:
        return plain("-", count_of(call.args[0]), count_of(call.args[1]))
    start, end = map(count_of, call.args[1:])
    unit, zone = _unit(call), call.mode.zone
    if unit in MONTHS:
        months = in_python(calendar.whole_months, t.LONG, start, end, given=(zone,))
        return plain("div", months, MONTHS[unit])
    first, last = (zones.on_clock(it, zone, _wide_sum) for it in (start, end))
    passed = sail_cast(sail("-", WHOLE, last, first), WHOLE)
    return sail_cast(
        sail("/", DecimalType(24, 4), passed, sail_cast(long(MICROS[unit]), WHOLE)), t.LONG
    )


@RULES.rule("months_between")
def months_between(call: Call) -> Value:
    end, start, rounded, *_ = *call.args, lit(True)
    given = (call.mode.zone,)
    return in_python(calendar.months_between, t.DOUBLE, end, start, rounded, given=given)


@RULES.rule("last_day")
def last_day(call: Call) -> Value:
    return from_count(gregorian.last_of_month(count_of(call.args[0])), t.DATE)


@RULES.rule("next_day")
def next_day(call: Call) -> Value:
    def following(days: Value, name: Value) -> Value:
        names = {str(at): f"{day} {day[:3]} {day[:2]}" for at, day in enumerate(_WEEKDAYS)}
        wanted = _chosen(name, names, lambda at: sail_cast(lit(int(at)), t.INT), t.INT)
        return gregorian.next_weekday(days, wanted)

    message = (
        "[ILLEGAL_DAY_OF_WEEK] `next_day` got an invalid day of the week, and ANSI mode is on."
    )
    operands = [count_of(call.args[0]), call.args[1]]
    return from_count(or_failure(operands, following, message, lenient=not call.mode.ansi), t.DATE)


@RULES.rule("trunc date_trunc")
def truncate(call: Call) -> Value:
    """A unit that Spark does not know gives NULL."""
    moment, unit = call.args if call.name == "trunc" else reversed(call.args)
    levels = _DATE_LEVELS if moment.type == t.DATE else _DATE_LEVELS | _TIME_LEVELS

    def cut(moment: Value, unit: Value) -> Value:
        return _chosen(unit, levels, lambda level: _start(moment, level, call), moment.type)

    return cut(moment, unit) if unit.constant is not None else both_shared(moment, unit, cut)


@RULES.rule("time_bucket")
def bucket(call: Call) -> Value:
    interval, moment, *given = call.args
    zone, width = zones.zone_of(moment, call.mode), count_of(interval).constant
    if width is None:
        raise call.refusal("with a width that is not a literal")
    if width <= 0 or any(it.type != moment.type for it in given):
        raise CodeError("`time_bucket` needs a positive width, and an origin of the time's type.")
    instant = count_of(moment)
    origin = count_of(given[0]) if given else zones.instant_of(long(0), zone)
    in_months = isinstance(interval.type, YearMonthIntervalType)
    if in_months or (width >= DAY and not zones.is_fixed(zone)):
        start = in_python(calendar.bucket, t.LONG, instant, origin, given=(width, in_months, zone))
    else:
        start = shared(
            instant, lambda it: exactly("-", it, plain("pmod", exactly("-", it, origin), width))
        )
    return from_count(start, moment.type)


@RULES.rule("from_utc_timestamp to_utc_timestamp")
def shift_zone(call: Call) -> Value:
    moment, zone = call.args
    return from_count(_converted(call.name, count_of(moment), zone), t.TIMESTAMP)


@RULES.rule("convert_timezone")
def between_zones(call: Call) -> Value:
    *_, source, target, local = lit(call.mode.zone), *call.args
    instant = _converted("to_utc_timestamp", count_of(local), source)
    return from_count(_converted("from_utc_timestamp", instant, target), t.LOCAL_TIMESTAMP)


def _converted(function: str, count: Value, zone: Value) -> Value:
    if not moments.zone_named(zone.constant or ""):
        return in_python(getattr(calendar, function), t.LONG, count, zone)
    convert = zones.instant_of if function == "to_utc_timestamp" else zones.local_of
    return convert(count, zone.constant)


def _chosen(
    name: Value, choices: Mapping[str, str], result: Callable[[str], Value], to: DataType
) -> Value:
    """The result for the choice that has this among its names, in any letter case."""
    if name.constant is not None:
        found = [it for it, names in choices.items() if name.constant.lower() in names.split()]
        return result(found[0]) if found else null(to)
    branches: list[Operand] = []
    for choice, names in choices.items():
        branches += holds("in", sail("lower", t.STRING, name), *names.split()), result(choice)
    return when(*branches)


def _start(moment: Value, level: str, call: Call) -> Value:
    if level in _DATE_LEVELS:
        days = gregorian.first_of(level, count_of(cast(moment, t.DATE, call.mode)))
        return cast(from_count(days, t.DATE), moment.type, call.mode)
    instant, size, zone = count_of(moment), MICROS[level], call.mode.zone

    def back(instant: Value, offset: Value) -> Value:
        return plain("-", long(0), plain("%", zones.since_midnight(instant, offset), size))

    if size == 1:
        return from_count(instant, moment.type)
    if size <= SECOND:
        return from_count(exactly("*", floor_divided(instant, size), size), moment.type)
    return from_count(zones.moved_on_clock(instant, zone, back), moment.type)


def _wide_sum(instant: Value, offset: Value) -> Value:
    wide = sail_cast(instant, WHOLE)
    return wide if offset.constant == 0 else sail("+", WHOLE, wide, sail_cast(offset, WHOLE))


def _unit(call: Call) -> str:
    unit = str(call.args[0].constant).lower()
    unit = unit.replace("dayofyear", "day") if "add" in call.name else unit
    if unit not in MICROS and unit not in MONTHS:
        raise CodeError(f"`{call.name}` has no unit {unit.upper()}.")
    return unit
