"""Years and months of any day. The calendar repeats every 400 years, so Sail is asked of a twin."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.moments import CYCLE_DAYS
from assay.engine.spark_compat.rules.times.checks import all_of, within
from assay.engine.spark_compat.rules.times.counts import count_of, from_count, long, plain, resized
from assay.engine.spark_compat.value import Value, both_shared, holds, sail, shared, when

_CYCLE_MONTHS = 4800
_LAST_YEAR = 999_999_999


def twin_of(days: Value) -> Value:
    """A date near 1970 that agrees with this day in all but the year."""
    return from_count(plain("%", days, CYCLE_DAYS), t.DATE)


def field_of_day(function: str, days: Value) -> Value:
    """One of Sail's functions of a date, such as `month`."""
    if function == "year":
        return shared(days, _year)
    return sail(function, t.INT, twin_of(days))


def months_later(days: Value, months: Value) -> Value:
    """As BIGINT. A day that the month lacks becomes its last."""

    def add(days: Value, months: Value) -> Value:
        rest, cycles = months, plain("div", days, CYCLE_DAYS)
        if months.constant is None or abs(months.constant) > _CYCLE_MONTHS:
            rest = plain("%", months, _CYCLE_MONTHS)
            cycles = plain("+", cycles, plain("div", months, _CYCLE_MONTHS))
        moved = sail("+", t.DATE, twin_of(days), from_count(rest, t.MONTHS))
        return plain("+", plain("*", cycles, CYCLE_DAYS), count_of(moved))

    return both_shared(resized(days, t.LONG), resized(months, t.LONG), add)


def days_since_monday(days: Value) -> Value:
    return plain("%", plain("+", plain("%", days, 7), 10), 7)


def next_weekday(days: Value, since_monday: Value) -> Value:
    """The first such day of the week after this day. It repeats `days`."""
    first = plain("%", plain("+", since_monday, 4), 7)  # the first such day in 1970
    ahead = plain("%", plain("+", plain("%", plain("-", plain("-", first, 1), days), 7), 7), 7)
    return plain("+", days, plain("+", ahead, 1))


def first_of(level: str, days: Value) -> Value:
    """The first day of the week, month, quarter or year."""

    def first(days: Value) -> Value:
        if level == "week":
            return next_weekday(plain("-", days, 7), resized(long(0), t.INT))
        if level != "quarter":
            ordinal = field_of_day("day" if level == "month" else "dayofyear", days)
            return plain("-", days, plain("-", ordinal, 1))
        month = plain("-", plain("*", field_of_day("quarter", days), 3), 2)
        start = sail("make_date", t.DATE, sail("year", t.INT, twin_of(days)), month, 1)
        passed = plain("-", count_of(twin_of(days)), count_of(start))
        return plain("-", resized(days, t.LONG), passed)

    return shared(days, first)


def last_of_month(days: Value) -> Value:
    def last(days: Value) -> Value:
        twin = twin_of(days)
        ahead = plain("-", count_of(sail("last_day", t.DATE, twin)), count_of(twin))
        return plain("+", days, ahead)

    return shared(days, last)


def days_of(year: Value, month: Value, day: Value) -> Value:
    """As BIGINT, or NULL if there is no such day. It repeats its operands."""
    first = sail("make_date", t.DATE, plain("+", plain("%", year, 400), 2000), month, 1)
    length = sail("day", t.INT, sail("last_day", t.DATE, first))
    cycles = plain("-", plain("div", resized(year, t.LONG), 400), 5)
    before = plain("+", plain("*", cycles, CYCLE_DAYS), plain("-", count_of(first), 1))
    is_month = all_of(within(year, -_LAST_YEAR, _LAST_YEAR), within(month, 1, 12))
    return when(
        is_month,
        when(holds("and", holds(">", day, 0), holds("<=", day, length)), plain("+", before, day)),
    )


def _year(days: Value) -> Value:
    cycles = resized(plain("div", days, CYCLE_DAYS), t.INT)
    return plain("+", sail("year", t.INT, twin_of(days)), plain("*", cycles, 400))
