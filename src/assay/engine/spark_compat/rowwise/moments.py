"""Dates and timestamps from text in any form that a cast accepts, and the calendar behind them."""

import re
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from assay.engine.spark_compat.rowwise.numbers import BLANKS_AND_DELETE
from assay.errors import NOT_SUPPORTED, CodeError, UnsupportedError

SECOND = 1_000_000
DAY = 86_400 * SECOND
CYCLE_DAYS = 146_097  # the calendar repeats every 400 years

_EPOCH = datetime(1970, 1, 1)
_SPECIAL = re.compile(r"(epoch|now|today|tomorrow|yesterday)(?![a-z])\s*(.*)", re.A | re.I)
_DATE = re.compile(r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?", re.A | re.S)
_CLOCK = r"(?P<h>\d\d?)(?::(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:\.(?P<f>\d*))?(?P<zone>[^\d].*)?)?)?"
_TIMESTAMP = re.compile(
    rf"(?P<Y>[+-]?\d{{4,6}})(?:-(?P<M>\d\d?)(?:-(?P<D>\d\d?)(?:[ T]{_CLOCK})?)?)?", re.A | re.S
)
_TIME = re.compile(rf"(?:T|(?=\d\d?:)){_CLOCK}", re.A | re.S)
_OFFSET = re.compile(
    r"(?:UTC|GMT|UT)?([+-])(?:(\d\d?)(?::(\d\d?)(?::(\d\d))?)?|(\d\d)(\d\d)(\d\d)?)", re.A
)
# The three-letter names that Java keeps. Most mean a region, with its summer time.
_SHORT_ZONES = {
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
    "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
    "EST": "-05:00", "MST": "-07:00", "HST": "-10:00",
    # These have become links, though a machine's own data may not have them so yet.
    "CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens",
    "WET": "Europe/Lisbon", "EST5EDT": "America/New_York", "CST6CDT": "America/Chicago",
    "MST7MDT": "America/Denver", "PST8PDT": "America/Los_Angeles",
}  # fmt: skip
_regions = lru_cache(maxsize=1)(available_timezones)


class Clock(NamedTuple):
    """A local time, and the zone that its text has named."""

    local: int
    zone: tzinfo | None = None

    def instant(self, default_zone: str) -> int:
        return instant_of(self.local, self.zone or required_zone(default_zone))


def parse_date(text: str) -> int | None:
    found = _DATE.fullmatch(text.strip(BLANKS_AND_DELETE))
    days = days_of(int(found[1]), int(found[2] or 1), int(found[3] or 1)) if found else None
    return days if days is not None and abs(days) < 2**31 else None


def parse_timestamp(text: str, zone: str | None) -> int | None:
    """`zone` is for text that names none. Without it, the result is a local time."""
    text = text.strip(BLANKS_AND_DELETE)
    found = _TIMESTAMP.fullmatch(text) or (_TIME.fullmatch(text) if zone else None)
    if not found:
        return None
    place = zone_named(found["zone"].strip() if found["zone"] else zone or "UTC")
    hour, minute, second = (int(found[part] or 0) for part in "hms")
    if place is None or hour > 23 or minute > 59 or second > 59:
        return None
    if found.re is _TIME:
        days = days_of(*datetime.now(place).timetuple()[:3])
    else:
        days = days_of(int(found["Y"]), int(found["M"] or 1), int(found["D"] or 1))
    if days is None:
        return None
    fraction = int((found["f"] or "").ljust(6, "0")[:6])
    local = days * DAY + ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    micros = instant_of(local, place) if zone else local
    return micros if abs(micros) < 2**63 else None


def parse_time(text: str, precision: int) -> int | None:
    text = text.strip(BLANKS_AND_DELETE)
    half = {"AM": 0, "PM": 12}.get(text[-2:].upper())
    found = _TIME.fullmatch(text if half is None else text[:-2].rstrip(BLANKS_AND_DELETE))
    if not found or found["zone"]:
        return None
    hour, minute, second = (int(found[part] or 0) for part in "hms")
    if hour > 23 or minute > 59 or second > 59 or (half is not None and not 1 <= hour <= 12):
        return None
    hour = hour if half is None else hour % 12 + half
    fraction = int((found["f"] or "").ljust(6, "0")[:6])
    if fraction % 10 ** (6 - precision):  # Spark keeps these digits, whatever the type says
        raise UnsupportedError(
            f"{NOT_SUPPORTED}`{text}` has too many places for TIME({precision})."
        )
    return ((hour * 60 + minute) * 60 + second) * SECOND + fraction


def is_time_alone(text: str) -> bool:
    return _TIME.fullmatch(text.strip(BLANKS_AND_DELETE)) is not None


def special_word(text: str) -> str | None:
    """A word such as `today`, which Spark reads in a constant. It ignores a zone after it."""
    if not (found := _SPECIAL.fullmatch(text.strip())):
        return None
    word, zone = found[1].lower(), found[2]
    return word if not zone or (word != "now" and zone_named(zone)) else None


def days_of(year: int, month: int, day: int) -> int | None:
    cycles, within = divmod(year - 2000, 400)
    try:
        return (date(2000 + within, month, day) - _EPOCH.date()).days + cycles * CYCLE_DAYS
    except (ValueError, OverflowError):
        return None


def calendar_of(local: int) -> tuple[int, datetime]:
    """The year of a local time, and a datetime that agrees with it in all but the year."""
    cycles, within = divmod(local, CYCLE_DAYS * DAY)
    twin = _EPOCH + timedelta(microseconds=within)
    return twin.year + 400 * cycles, twin


def instant_of(local: int, zone: tzinfo) -> int:
    """A time that occurs twice is the earlier one. A time that is skipped moves forward."""
    return local - _micros(zone.utcoffset(_nearest_datetime(local)))


def is_skipped(local: int, zone: tzinfo) -> bool:
    instant = instant_of(local, zone)
    return instant + offset_at(instant, zone) != local


def offset_at(instant: int, zone: tzinfo) -> int:
    return _micros(clock_at(instant, zone).utcoffset())


def clock_at(instant: int, zone: tzinfo) -> datetime:
    """Its year may be that of a twin."""
    return _nearest_datetime(instant).replace(tzinfo=timezone.utc).astimezone(zone)


@lru_cache(maxsize=1024)
def zone_named(name: str) -> tzinfo | None:
    name = _SHORT_ZONES.get(name, name)
    if name in ("Z", "UT", "UTC", "GMT", "Etc/UTC", "Etc/GMT"):
        return timezone.utc
    if found := _OFFSET.fullmatch(name):
        hours, minutes, seconds = (int(found[at] or found[at + 3] or 0) for at in (2, 3, 4))
        offset = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        if minutes > 59 or seconds > 59 or offset > timedelta(hours=18):
            return None
        return timezone(-offset if found[1] == "-" else offset)
    return ZoneInfo(name) if name in _regions() else None


def required_zone(name: str) -> tzinfo:
    if (found := zone_named(name)) is None:
        raise CodeError(f"`{name}` is not a time zone.")
    return found


def _nearest_datetime(micros: int) -> datetime:
    """One that Python can hold, with the same offset in every zone."""
    cycle = CYCLE_DAYS * DAY
    micros = cycle + micros % cycle if micros > cycle else max(micros, -cycle)
    return _EPOCH + timedelta(microseconds=micros)


def _micros(offset: timedelta | None) -> int:
    return (offset or timedelta()) // timedelta(microseconds=1)
