"""Between instants and the clocks of a time zone. All values here are counts of microseconds."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise import calendar, moments
from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rules.times.checks import within
from assay.engine.spark_compat.rules.times.counts import (
    count_of,
    exactly,
    floor_divided,
    long,
    plain,
)
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, holds, sail, shared, when

LAST_WITH_RULES = 47_400 * DAY
"""Late in 2099. After that year, Sail knows no summer time."""

_FIRST = -719_162 * DAY


def zone_of(moment: Value, mode: Mode) -> str:
    """A timestamp with no zone is counted as if it were in UTC."""
    return mode.zone if moment.type == t.TIMESTAMP else "UTC"


def is_fixed(zone: str) -> bool:
    return not isinstance(moments.required_zone(zone), ZoneInfo)


def on_clock(instant: Value, zone: str, use: Callable[[Value, Value], Value]) -> Value:
    """`use(instant, offset)`, for a `use` that names each once. Their sum might overflow."""
    if is_fixed(zone):
        return use(instant, offset_at(instant, zone))
    return shared(instant, lambda it: use(it, offset_at(it, zone)))


def local_day(instant: Value, zone: str) -> Value:
    return on_clock(instant, zone, lambda it, offset: floor_divided(it, DAY, offset))


def time_of_day(instant: Value, zone: str) -> Value:
    return on_clock(instant, zone, since_midnight)


def since_midnight(instant: Value, offset: Value) -> Value:
    in_utc = plain("pmod", instant, DAY)
    return in_utc if offset.constant == 0 else plain("pmod", plain("+", in_utc, offset), DAY)


def local_of(instant: Value, zone: str, *, lenient: bool = False) -> Value:
    return on_clock(instant, zone, lambda it, offset: exactly("+", it, offset, lenient=lenient))


def instant_of(local: Value, zone: str, *, lenient: bool = False) -> Value:
    """A time that occurs twice is the earlier one. A time that is skipped moves forward."""

    def convert(local: Value) -> Value:
        return exactly("-", local, _offset_of_local(local, zone), lenient=lenient)

    return convert(local) if is_fixed(zone) else shared(local, convert)


def moved_on_clock(
    instant: Value, zone: str, distance: Callable[[Value, Value], Value], *, lenient: bool = False
) -> Value:
    """The instant at which the clock is further by `distance(instant, offset)`.

    Of a time that occurs twice, Spark takes the one with the offset that it started from.
    """

    def move(start: Value, offset: Value) -> Value:
        end = exactly("+", start, distance(start, offset), lenient=lenient)
        return end if is_fixed(zone) else shared(end, lambda it: settle(it, offset))

    def settle(end: Value, offset: Value) -> Value:
        moved = instant_of(plain("+", end, offset), zone)
        return when(holds("==", offset_at(end, zone), offset), end, moved)

    return shared(instant, lambda it: shared(offset_at(it, zone), lambda offset: move(it, offset)))


def offset_at(instant: Value, zone: str) -> Value:
    """It repeats its operand."""
    return _offset(instant, zone, calendar.offset_at, "from_utc_timestamp")


def _offset_of_local(local: Value, zone: str) -> Value:
    return _offset(local, zone, calendar.offset_of_local, "to_utc_timestamp")


def _offset(count: Value, zone: str, slowly: Callable[[int, str], int], function: str) -> Value:
    if count.constant is not None or is_fixed(zone):
        return long(slowly(count.constant or 0, zone))
    region = str(moments.required_zone(zone))
    other = count_of(
        sail(function, t.TIMESTAMP, sail("timestamp_micros", t.TIMESTAMP, count), region)
    )
    local, instant = (other, count) if slowly is calendar.offset_at else (count, other)
    is_far = holds("not", within(count, _FIRST, LAST_WITH_RULES))
    return when(is_far, in_python(slowly, t.LONG, count, given=(zone,)), plain("-", local, instant))
