"""Casts from dates, timestamps and times of day, and from numbers to timestamps."""

import math

from pyspark.sql.types import DataType, DecimalType, TimeType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise import calendar
from assay.engine.spark_compat.rowwise.moments import CYCLE_DAYS, DAY, SECOND
from assay.engine.spark_compat.rules.casts_of_intervals import as_seconds
from assay.engine.spark_compat.rules.casts_of_numbers import between_numbers
from assay.engine.spark_compat.rules.times import zones
from assay.engine.spark_compat.rules.times.checks import within
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    floor_divided,
    from_count,
    long,
    plain,
)
from assay.engine.spark_compat.rules.times.gregorian import field_of_day, twin_of
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    first_of,
    holds,
    null,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)

_PRINTED_DAYS = 90_000_000  # from 1970, which Sail can print


def from_moment(moment: Value, to: DataType, mode: Mode, lenient: bool) -> Value:
    source, count = moment.type, count_of(moment)
    zone = zones.zone_of(moment, mode)
    if to == t.STRING:
        return shared(count, _date_text if source == t.DATE else lambda it: _text(it, zone))
    if to == t.DATE:
        return from_count(zones.local_day(count, zone), to)
    if to == t.LOCAL_TIMESTAMP and source == t.TIMESTAMP:
        return from_count(zones.local_of(count, zone, lenient=lenient), to)
    if to in t.TIMESTAMPS:
        local = _midnight(moment, lenient) if source == t.DATE else count
        if to == t.TIMESTAMP:
            return from_count(zones.instant_of(local, mode.zone, lenient=lenient), to)
        return from_count(local, to)
    if source == t.DATE:
        return null(to)
    if to == t.BOOLEAN:
        return holds("!=", count, 0)
    if t.is_integral(to):
        return sail_try_cast(floor_divided(count, SECOND), to)
    if isinstance(to, DecimalType):
        return sail_try_cast(as_seconds(count), to)
    return sail_cast(sail("/", t.DOUBLE, count, 1e6), to)


def from_time(time: Value, to: DataType) -> Value:
    micros = count_of(time)
    if to == t.STRING:
        return sail_cast(from_count(micros, t.TIME), to)
    if isinstance(to, TimeType):
        step = 10 ** (6 - to.precision)
        return from_count(plain("*", plain("div", micros, step), step), to)
    seconds = as_seconds(micros) if isinstance(to, DecimalType) else plain("div", micros, SECOND)
    return sail_try_cast(seconds, to)


def seconds_as_timestamp(seconds: Value, mode: Mode) -> Value:
    """Too many seconds give the last timestamp there is. NaN and infinity give NULL."""
    if isinstance(seconds.type, DecimalType):
        return from_count(_decimal_micros(seconds, seconds.type), t.TIMESTAMP)
    if seconds.type in (t.BYTE, t.SHORT, t.INT):
        return from_count(plain("*", sail_cast(seconds, t.LONG), SECOND), t.TIMESTAMP)

    def convert(it: Value) -> Value:
        if it.type == t.LONG:
            end = when(holds(">", it, 0), long(2**63 - 1), holds("<", it, 0), long(-(2**63)))
            return first_of(exactly("*", it, SECOND, lenient=True), end)
        wide = sail_cast(it, t.DOUBLE)
        finite = holds("<", sail("abs", t.DOUBLE, wide), math.inf)
        return when(finite, between_numbers(sail("*", t.DOUBLE, wide, 1e6), t.LONG, mode))

    return from_count(shared(seconds, convert), t.TIMESTAMP)


def _decimal_micros(seconds: Value, source: DecimalType) -> Value:
    """Of too many, Spark keeps the low bits."""

    def fitting(seconds: Value) -> Value:
        wide = DecimalType(76, source.scale)
        million = sail_cast(long(SECOND), DecimalType(76, 0))
        return sail_try_cast(sail("*", wide, sail_cast(seconds, wide), million), t.LONG)

    def any_size(seconds: Value) -> Value:
        slowly = in_python(calendar.wrapped_micros, t.LONG, seconds)
        return first_of(fitting(seconds), when(holds("isnotnull", seconds), slowly))

    return fitting(seconds) if source.precision - source.scale <= 12 else shared(seconds, any_size)


def _midnight(date: Value, lenient: bool) -> Value:
    if lenient or count_of(date).constant is not None:
        return exactly("*", count_of(date), DAY, lenient=lenient)
    return count_of(sail_cast(date, t.LOCAL_TIMESTAMP))


def _date_text(days: Value) -> Value:
    usual = sail_cast(from_count(days, t.DATE), t.STRING)
    far = _with_year(days, twin_of(days))
    return when(within(days, -_PRINTED_DAYS, _PRINTED_DAYS), usual, far)


def _text(instant: Value, zone: str) -> Value:
    def printed(offset: Value) -> Value:
        usual = from_count(plain("+", instant, offset), t.LOCAL_TIMESTAMP)
        twin = from_count(plain("+", plain("%", instant, CYCLE_DAYS * DAY), offset), usual.type)
        far = _with_year(floor_divided(instant, DAY, offset), twin)
        is_near = within(instant, -_PRINTED_DAYS * DAY, _PRINTED_DAYS * DAY)
        return when(is_near, sail_cast(usual, t.STRING), far)

    return shared(zones.offset_at(instant, zone), printed)


def _with_year(days: Value, twin: Value) -> Value:
    """The twin's text, with the signed year of a far day."""
    year = sail("concat", t.STRING, "+", sail_cast(field_of_day("year", days), t.STRING))
    rest = sail("substr", t.STRING, sail_cast(twin, t.STRING), 5)
    return sail("concat", t.STRING, sail("replace", t.STRING, year, "+-", "-"), rest)
