"""The fields of dates, timestamps, times and intervals, and the clock."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql.types import DayTimeIntervalType, DecimalType, TimeType, YearMonthIntervalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise.calendar import MICROS
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.casts_of_intervals import as_seconds
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.nested.containers import all_shared
from assay.engine.spark_compat.rules.times import zones
from assay.engine.spark_compat.rules.times.calendar_intervals import with_parts
from assay.engine.spark_compat.rules.times.checks import all_of
from assay.engine.spark_compat.rules.times.counts import count_of, floor_divided, plain, resized
from assay.engine.spark_compat.rules.times.gregorian import days_since_monday, field_of_day, twin_of
from assay.engine.spark_compat.value import Value, holds, null, sail, sail_cast, shared, when
from assay.errors import CodeError

RULES = Family()

_FIELDS = {
    name: function
    for function, names in {
        "year": "year y years yr yrs", "yearofweek": "yearofweek", "quarter": "quarter qtr",
        "month": "month mon mons months", "weekofyear": "week w weeks", "day": "day d days",
        "dayofweek": "dayofweek dow", "dayofweek_iso": "dayofweek_iso dow_iso", "dayofyear": "doy",
        "hour": "hour h hours hr hrs", "minute": "minute m min mins minutes",
        "second": "second s sec seconds secs",
    }.items()
    for name in names.split()
}  # fmt: skip
_CLOCK = ("hour", "minute", "second")
_SECONDS = DecimalType(8, 6)


@RULES.rule("year quarter month day dayofmonth dayofweek weekday dayofyear weekofyear")
def of_date(call: Call) -> Value:
    return _of_day(call.name, count_of(call.args[0]))


@RULES.rule("dayname monthname")
def name_of_date(call: Call) -> Value:
    return sail(call.name, t.STRING, twin_of(count_of(call.args[0])))


@RULES.rule("hour minute second")
def of_clock(call: Call) -> Value:
    return resized(_clock_field(call.name, _time_of_day(call.args[0], call)), t.INT)


@RULES.rule("unix_seconds unix_millis")
def since_epoch(call: Call) -> Value:
    return floor_divided(count_of(call.args[0]), SECOND if call.name == "unix_seconds" else 1000)


@RULES.rule("extract date_part datepart")
def extract(call: Call) -> Value:
    name, source = folded(call, 0), call.args[1]
    if name is None:
        return null(t.DOUBLE)
    field = _FIELDS.get(name.lower(), "")
    if field not in _fields_of(source):
        raise CodeError(f"{source.type.simpleString().upper()} has no field `{name}`.")
    if source.type == t.CALENDAR_INTERVAL:
        return with_parts(source, lambda *parts: all_shared(parts, partial(_of_parts, field)))
    if t.is_interval(source.type):
        return _of_interval(field, count_of(source))
    if field not in _CLOCK:
        return _of_day(field, count_of(cast(source, t.DATE, call.mode)))
    if source.type in (t.DATE, t.STRING):
        source = cast(source, t.TIMESTAMP, call.mode)
    if field == "second":
        return _seconds(_time_of_day(source, call))
    return of_clock(replace(call, name=field, args=[source]))


@RULES.rule("current_date curdate localtimestamp")
def read_clock(call: Call) -> Value:
    to = t.LOCAL_TIMESTAMP if call.name == "localtimestamp" else t.DATE
    return cast(sail("now", t.TIMESTAMP), to, call.mode)


def _fields_of(source: Value) -> Sequence[str]:
    kind = source.type
    if isinstance(kind, YearMonthIntervalType):
        return ("year", "month")[kind.startField : kind.endField + 1]
    if isinstance(kind, DayTimeIntervalType):
        return ("day", *_CLOCK)[kind.startField : kind.endField + 1]
    if kind == t.CALENDAR_INTERVAL:
        return ("year", "month", "day", *_CLOCK)
    return _CLOCK if isinstance(kind, TimeType) else list(_FIELDS.values())


def _of_day(field: str, days: Value) -> Value:
    if field == "dayofweek":
        return plain("+", plain("%", plain("+", days_since_monday(days), 1), 7), 1)
    if field in ("weekday", "dayofweek_iso"):
        return plain("+", days_since_monday(days), int(field != "weekday"))
    if field == "yearofweek":  # that of the week's Thursday
        monday = shared(days, lambda it: plain("-", resized(it, t.LONG), days_since_monday(it)))
        return field_of_day("year", plain("+", monday, 3))
    return field_of_day(field, days)


def _time_of_day(source: Value, call: Call) -> Value:
    return zones.time_of_day(count_of(source), zones.zone_of(source, call.mode))


def _clock_field(field: str, micros: Value) -> Value:
    return plain("%", plain("div", micros, MICROS[field]), 24 if field == "hour" else 60)


def _seconds(micros: Value) -> Value:
    return sail_cast(as_seconds(plain("%", micros, MICROS["minute"])), _SECONDS)


def _of_interval(field: str, count: Value) -> Value:
    if field in ("year", "day"):
        return resized(plain("div", count, 12 if field == "year" else DAY), t.INT)
    if field == "second":
        return _seconds(count)
    return resized(
        plain("%", count, 12) if field == "month" else _clock_field(field, count), t.BYTE
    )


def _of_parts(field: str, months: Value, days: Value, micros: Value) -> Value:
    if field == "day":
        found = resized(plain("+", plain("div", micros, DAY), days), t.INT)
    else:
        found = _of_interval(field, micros if field in _CLOCK else months)
    return when(all_of(*(holds("isnotnull", it) for it in (months, days, micros))), found)
