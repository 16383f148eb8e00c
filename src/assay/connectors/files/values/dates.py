"""Dates and times as people write them."""

import re
from collections.abc import Mapping

from assay.engine.spark_compat.rowwise import moments
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND, Clock

ORDERS = frozenset(("dmy", "mdy", "ymd"))
"""The orders that a date's numbers may come in."""

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelt: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelt in (name, name[:3], "sept" if number == 9 else name)
}
_PIVOT = 69
_OFFSET = r"(?:UTC|GMT)?[-+]\d\d?(?::?\d\d(?::\d\d)?)?|Z|UTC|GMT"
_TIME = (
    r"(?:(?:T|,? +|,? at )(?P<H>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<S>\d{1,9}))?)?"
    rf"(?:[ \u202f\xa0]?(?P<a>[AP]M))? ?(?P<z>{_OFFSET})?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"


def _spelling(date: str) -> re.Pattern[str]:
    return re.compile(date + _TIME, re.IGNORECASE | re.ASCII)


_CLEAR = [
    _spelling(r"(?P<y>\d{4})(?P<by>[-/.])(?P<M>\d\d?|[a-z]{3,9})(?P=by)(?P<d>\d\d?)"),
    _spelling(r"(?P<y>[-+]\d{4,6})-(?P<M>\d\d)-(?P<d>\d\d)"),
    _spelling(r"(?P<y>[12]\d{3})(?P<M>\d\d)(?P<d>\d\d)"),
    _spelling(
        _WEEKDAY + r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<M>[a-z]{3,9})[.,]?[-/ ]?"
        r"(?P<y>\d{4}|\d\d)"
    ),
    _spelling(_WEEKDAY + r"(?P<M>[a-z]{3,9})\.?[- ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<y>\d{4})"),
]
_NUMBERS = _spelling(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")


def readings(text: str) -> dict[str, Clock]:
    """The moment that the text names, for each order under which it names one."""
    if match := _NUMBERS.fullmatch(text):
        numbers, time = (match[1], match[3], match[4]), match.groupdict()
        year_first = len(match[4]) == 2 == len(match[1]) and match[2] != "."
        orders = {"dmy": "dMy", "mdy": "Mdy", **({"ymd": "yMd"} if year_first else {})}
        found = {
            order: _moment({**time, **dict(zip(letters, numbers, strict=True))})
            for order, letters in orders.items()
        }
        return {order: moment for order, moment in found.items() if moment}
    for spelling in _CLEAR:
        if (match := spelling.fullmatch(text)) and (moment := _moment(match.groupdict())):
            return dict.fromkeys(ORDERS, moment)
    return {}


def read_moment(text: str) -> Clock | None:
    """Takes only a spelling that reads the same in every order."""
    return None if _NUMBERS.fullmatch(text) else next(iter(readings(text).values()), None)


def _moment(parts: Mapping[str, str | None]) -> Clock | None:
    year, month, half = parts["y"] or "", parts["M"] or "", parts["a"]
    century = 0 if len(year) != 2 else 2000 if int(year) < _PIVOT else 1900
    number = int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0)
    days = moments.days_of(century + int(year), number, int(parts["d"] or 0))
    hour, minute, second = (int(parts[letter] or 0) for letter in "Hms")
    if half and hour <= 12:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    zone = moments.zone_named((parts["z"] or "").upper())
    if days is None or hour > 23 or minute > 59 or second > 59 or (parts["z"] and not zone):
        return None
    time = ((hour * 60 + minute) * 60 + second) * SECOND + int((parts["S"] or "")[:6].ljust(6, "0"))
    return Clock(days * DAY + time, zone)
