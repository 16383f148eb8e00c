"""Casts from text. Clean values take Sail's own parser; the others are read as Spark reads them."""

from collections.abc import Callable
from typing import Any

from pyspark.sql.types import (
    DataType,
    DayTimeIntervalType,
    DecimalType,
    TimeType,
    YearMonthIntervalType,
)

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise import interval_text, moments, numbers
from assay.engine.spark_compat.rules.times.calendar_intervals import calendar_interval, from_list
from assay.engine.spark_compat.rules.times.counts import from_count, long
from assay.engine.spark_compat.rules.times.zones import is_fixed
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    first_of,
    holds,
    null,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)
from assay.errors import UnsupportedError

_ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}($|[T ])"
_FAR_YEAR = "^[^0-9]*(2[1-9][0-9]{2}|[3-9][0-9]{3}|[0-9]{5})"

Parser = tuple[Callable[..., Any], tuple[Any, ...]]


def from_text(text: Value, to: DataType, mode: Mode) -> Value:
    """NULL where the text is no value of that type."""
    if to == t.BINARY:
        return sail_cast(text, to)
    if to == t.CALENDAR_INTERVAL:
        return _calendar_interval(text)
    if to in t.MOMENTS and (word := moments.special_word(text.constant or "")):
        return _special(word, text, to)
    if t.is_temporal(to) and (to != t.DATE or text.constant is not None):
        return _counted(text, to, mode)
    parse, given = _parser(to, mode)
    if text.constant is not None:
        return constant(parse(text.constant, *given), to)
    if to == t.BOOLEAN:
        return _boolean(text)
    if to in (t.BYTE, t.SHORT, t.INT) and not mode.ansi:
        whole = sail_cast(text, t.INT)  # Sail reads this one type of number as Spark does
        return whole if to == t.INT else sail_try_cast(whole, to)
    return shared(text, lambda it: _read(it, in_python(parse, to, it, given=given), mode))


def _read(text: Value, slowly: Value, mode: Mode) -> Value:
    """What Sail rejects is read slowly, if it starts as a value of the type might."""
    to = slowly.type
    if to == t.DATE:
        day = sail_try_cast(sail("left", t.STRING, text, 10), to)
        return when(
            holds("rlike", text, _ISO_DATE), day, holds("rlike", text, r"^\W*\d{4}"), slowly
        )
    tries = [sail_try_cast(text, to)]
    if to in t.FLOATS:  # Sail takes more spellings of NaN than Spark does
        tries = [sail("nanvl", to, tries[0], null(to))]
    elif isinstance(to, DecimalType):  # and trims spaces that are not ASCII
        sizes = (sail(name, t.INT, text) for name in ("length", "octet_length"))
        tries = [when(holds("==", *sizes), tries[0])]
    elif not mode.ansi:  # whole columns hold such as 12.0
        whole = sail("regexp_replace", t.STRING, text, r"^([^.]*[0-9])\.[0-9]*$", "$1")
        tries.append(sail_try_cast(whole, to))
    return first_of(*tries, when(holds("rlike", text, r"^\W*(\d|\.|(?i:inf|nan))"), slowly))


def _special(word: str, text: Value, to: DataType) -> Value:
    """A cast that is written out never comes here with the others, as lowering reads the clock."""
    if word == "epoch":
        return from_count(long(0), to)
    raise UnsupportedError(
        f"'{text.constant}' as a date or time is not supported without a cast.",
        hint="Use current_date() or current_timestamp().",
    )


def _counted(text: Value, to: DataType, mode: Mode) -> Value:
    parse, given = _parser(to, mode)
    if to == t.TIMESTAMP and moments.is_time_alone(text.constant or ""):
        return sail_try_cast(text, to)  # it is on the day that the query runs
    if text.constant is not None:
        count = parse(text.constant, *given)
        return null(to) if count is None else from_count(long(count), to)
    if to not in t.TIMESTAMPS:
        return from_count(in_python(parse, t.LONG, text, given=given), to)
    if to == t.LOCAL_TIMESTAMP:
        return sail_try_cast(text, to)
    # After 2099 Sail knows no summer time, in the session's zone or in one that the text names.
    far = _FAR_YEAR + r".*[A-Za-z]{2}" * is_fixed(mode.zone)

    def read(text: Value) -> Value:
        slowly = from_count(in_python(parse, t.LONG, text, given=given), to)
        return when(holds("rlike", text, far), slowly, sail_try_cast(text, to))

    return shared(text, read)


def _calendar_interval(text: Value) -> Value:
    if text.constant is None:
        return from_list(interval_text.parse_calendar, text)
    known = interval_text.parse_calendar(text.constant)
    return calendar_interval(*map(long, known)) if known else null(t.CALENDAR_INTERVAL)


def _parser(to: DataType, mode: Mode) -> Parser:
    if t.is_integral(to):
        return numbers.parse_whole, (t.BITS[to], mode.ansi)
    if isinstance(to, DecimalType):
        return numbers.parse_decimal, (to.precision, to.scale)
    if isinstance(to, YearMonthIntervalType):
        return interval_text.parse_year_month, (to.startField, to.endField)
    if isinstance(to, DayTimeIntervalType):
        return interval_text.parse_day_time, (to.startField, to.endField)
    if isinstance(to, TimeType):
        return moments.parse_time, (to.precision,)
    parsers: dict[DataType, Parser] = {
        t.FLOAT: (numbers.parse_double, ()),
        t.DOUBLE: (numbers.parse_double, ()),
        t.BOOLEAN: (numbers.parse_boolean, ()),
        t.DATE: (moments.parse_date, ()),
        t.TIMESTAMP: (moments.parse_timestamp, (mode.zone,)),
        t.LOCAL_TIMESTAMP: (moments.parse_timestamp, (None,)),
    }
    return parsers[to]


def _boolean(text: Value) -> Value:
    def read(word: Value) -> Value:
        true = holds("in", word, *numbers.TRUE_WORDS)
        return when(true, True, holds("in", word, *numbers.FALSE_WORDS), False)

    trimmed = sail("btrim", t.STRING, text, numbers.BLANKS_AND_DELETE)
    return shared(sail("lower", t.STRING, trimmed), read)
