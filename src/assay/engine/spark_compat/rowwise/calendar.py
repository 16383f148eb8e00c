"""Adding to timestamps and measuring between them, in a time zone's calendar."""

import math
from calendar import monthrange
from decimal import Decimal

from assay.engine.spark_compat.rowwise import moments
from assay.engine.spark_compat.rowwise.moments import CYCLE_DAYS, DAY, SECOND
from assay.engine.spark_compat.rowwise.numbers import wrap
from assay.errors import NOT_SUPPORTED

MICROS = {
    "microsecond": 1, "millisecond": 1000, "second": SECOND, "minute": 60 * SECOND,
    "hour": 3600 * SECOND, "day": DAY, "week": 7 * DAY,
}  # fmt: skip
MONTHS = {"month": 1, "quarter": 3, "year": 12}

_MEAN_MONTH = CYCLE_DAYS * DAY // 4800


def offset_at(instant: int, zone: str) -> int:
    return moments.offset_at(instant, moments.required_zone(zone))


def offset_of_local(local: int, zone: str) -> int:
    return local - to_utc_timestamp(local, zone)


def from_utc_timestamp(instant: int, zone: str) -> int:
    """The local time there."""
    return instant + offset_at(instant, zone)


def to_utc_timestamp(local: int, zone: str) -> int:
    return moments.instant_of(local, moments.required_zone(zone))


def instant_if_valid(local: int, zone: str) -> int | None:
    return to_utc_timestamp(local, zone) if moments.zone_named(zone) else None


def wrapped_micros(seconds: Decimal) -> int:
    top, bottom = seconds.as_integer_ratio()
    return wrap(toward_zero(top * SECOND, bottom), 64)


def exact_micros(seconds: float | Decimal) -> int | None:
    if not math.isfinite(seconds):
        return None
    micros, nanos = divmod(int(seconds * 10**9), 1000)
    if nanos and 0 <= micros < DAY:
        raise ValueError(f"{NOT_SUPPORTED}A TIME with more than six places is not supported.")
    return micros


def bucket(instant: int, origin: int, width: int, in_months: bool, zone: str) -> int:
    """The last time at or before the instant that is a whole number of widths from the origin."""

    def start(number: int) -> int:
        if in_months:
            return _later(origin, number * width, 0, zone)
        days = toward_zero(number * width, DAY)
        return _later(origin, 0, days, zone) + number * width - days * DAY

    number = (instant - origin) // (width * _MEAN_MONTH if in_months else width)
    while start(number) <= instant:
        number += 1
    while start(number) > instant:
        number -= 1
    return start(number)


def whole_months(start: int, end: int, zone: str) -> int:
    """As in Java, a last day that is not whole is left out before the dates are compared."""
    start, end = from_utc_timestamp(start, zone), from_utc_timestamp(end, zone)
    end = start + toward_zero(end - start, DAY) * DAY
    (first_month, first_rest), (last_month, last_rest) = _in_months(start), _in_months(end)
    return toward_zero((last_month - first_month) * 32 * DAY + last_rest - first_rest, 32 * DAY)


def months_between(end: int, start: int, rounded: bool, zone: str) -> float:
    seconds = _seconds_since_midnight(start, zone), _seconds_since_midnight(end, zone)
    start, end = from_utc_timestamp(start, zone), from_utc_timestamp(end, zone)
    (first_month, first_rest), (last_month, last_rest) = _in_months(start), _in_months(end)
    months = float(last_month - first_month)
    if first_rest // DAY == last_rest // DAY or (_ends_month(start) and _ends_month(end)):
        return months
    days = last_rest // DAY - first_rest // DAY
    months += (days * 86_400 + seconds[1] - seconds[0]) / (31 * 86_400)
    return math.floor(months * 1e8 + 0.5) / 1e8 if rounded else months


def _later(instant: int, months: int, days: int, zone: str) -> int:
    """By the clock. Of a time that occurs twice, it is the one with the instant's own offset."""
    offset = offset_at(instant, zone)
    year, moment = moments.calendar_of(instant + offset)
    year, month = divmod(year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, monthrange(2000 + year % 400, month + 1)[1])
    local = ((moments.days_of(year, month + 1, day) or 0) + days) * DAY + (instant + offset) % DAY
    is_same = offset_at(local - offset, zone) == offset
    return local - offset if is_same else to_utc_timestamp(local, zone)


def _in_months(local: int) -> tuple[int, int]:
    """The month's number, and the time since it began."""
    year, moment = moments.calendar_of(local)
    return year * 12 + moment.month, (moment.day - 1) * DAY + local % DAY


def _seconds_since_midnight(instant: int, zone: str) -> int:
    midnight = to_utc_timestamp(from_utc_timestamp(instant, zone) // DAY * DAY, zone)
    if wrap(midnight, 64) != midnight:
        raise OverflowError("[ARITHMETIC_OVERFLOW] A timestamp's day begins before the first time.")
    return (instant - midnight) // SECOND


def _ends_month(local: int) -> bool:
    return moments.calendar_of(local + DAY)[1].day == 1


def toward_zero(amount: int, unit: int) -> int:
    return amount // unit if amount >= 0 else -(-amount // unit)
