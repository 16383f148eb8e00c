"""Intervals from text."""

import re
from decimal import Decimal
from functools import cache

from assay.engine.spark_compat.rowwise.calendar import MICROS, MONTHS
from assay.engine.spark_compat.rowwise.numbers import BLANKS_AND_DELETE

# Each field's name and size, and how it is written after the one before it.
_YEAR_MONTH = (("year", 12, ""), ("month", 1, r"-(\d+)"))
_DAY_TIME = (
    ("day", MICROS["day"], ""),
    ("hour", MICROS["hour"], r" (\d\d?)"),
    ("minute", MICROS["minute"], r":(\d\d?)"),
    ("second", MICROS["second"], r":(\d\d?)"),
)
_UNITS = "|".join(["year", "month", *MICROS])
_AMOUNT = re.compile(rf"\s*([+-]?)\s*(\d+\.?\d{{0,9}}|\.\d{{1,9}})\s+({_UNITS})s?(?:\s+|$)", re.A)

Fields = tuple[tuple[str, int, str], ...]


def parse_year_month(text: str, first: int, last: int) -> int | None:
    return _count(text, _YEAR_MONTH[first : last + 1], 2**31)


def parse_day_time(text: str, first: int, last: int) -> int | None:
    return _count(text, _DAY_TIME[first : last + 1], 2**63)


def parse_calendar(text: str) -> list[int] | None:
    """Months, days and microseconds, from such as `1 year 2 days`."""
    text = re.sub(r"^interval\s", "", text.strip(BLANKS_AND_DELETE).lower())
    parts, end = [0, 0, 0], 0
    while found := _AMOUNT.match(text, end):
        end, amount, unit = found.end(), Decimal(found[1] + found[2]), found[3]
        if "." in found[2] and unit != "second":
            return None
        if unit in MONTHS:
            parts[0] += int(amount) * MONTHS[unit]
        elif unit in ("week", "day"):
            parts[1] += int(amount) * MICROS[unit] // MICROS["day"]
        else:
            parts[2] += int(amount * MICROS[unit])
    fits = all(-(2**bits) <= it < 2**bits for it, bits in zip(parts, (31, 31, 63), strict=True))
    return parts if text and end == len(text) and fits else None


def _count(text: str, fields: Fields, bound: int) -> int | None:
    text = text.strip(BLANKS_AND_DELETE)
    if not (found := next(filter(None, (it.fullmatch(text) for it in _forms(fields))), None)):
        return None
    outer, inner, *amounts, fraction = found.groups("")
    total, most = int(fraction.ljust(6, "0")[:6]), bound + 1
    for amount, (_, size, _) in zip(amounts, fields, strict=True):
        if int(amount) * size >= most:
            return None
        total, most = total + int(amount) * size, size
    total *= -1 if (outer + inner).count("-") == 1 else 1
    return total if -bound <= total < bound else None


@cache
def _forms(fields: Fields) -> list[re.Pattern[str]]:
    """The value alone, and the whole literal."""
    first, last = fields[0][0], fields[-1][0]
    fraction = r"(?:\.(\d{1,9}))?" if last == "second" else "()"
    value = r"([+-]?)(\d{1,20})" + "".join(written for _, _, written in fields[1:]) + fraction
    units = first if first == last else rf"{first}\s+to\s+{last}"
    forms = (f"(){value}", rf"interval\s+([+-]?)'{value}'\s+{units}")
    return [re.compile(form, re.A | re.I) for form in forms]
