"""Java's datetime patterns, such as `dd MMM yyyy HH:mm`, for parsing and for printing."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from assay.engine.spark_compat.rowwise import moments, zone_names
from assay.engine.spark_compat.rowwise.moments import DAY, SECOND, Clock
from assay.errors import CodeError

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_TOKEN = re.compile(r"'(?:[^']|'')*'|([a-zA-Z])\1*|.", re.S)
# The most times that each letter may repeat.
_LONGEST = dict(zip("GyDMLdQqEFahKkHmsSVzOXxZ", map(int, "463442444112222229244555"), strict=True))
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "D": lambda it: it.timetuple().tm_yday,
    "M": lambda it: it.month,
    "L": lambda it: it.month,
    "d": lambda it: it.day,
    "Q": lambda it: (it.month + 2) // 3,
    "q": lambda it: (it.month + 2) // 3,
    "F": lambda it: (it.day - 1) % 7 + 1,
    "h": lambda it: it.hour % 12 or 12,
    "K": lambda it: it.hour % 12,
    "k": lambda it: it.hour or 24,
    "H": lambda it: it.hour,
    "m": lambda it: it.minute,
    "s": lambda it: it.second,
}
_RANGES = {"H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12), "m": (0, 59), "s": (0, 59)}
_OFFSETS = (r"(?:\d\d)?", r"\d\d", r":\d\d", r"\d\d(?:\d\d)?", r":\d\d(?::\d\d)?")


@lru_cache(maxsize=256)
def tokens(pattern: str) -> tuple[str, ...]:
    """Runs of one letter, quoted text and single other characters."""
    found = tuple(match[0] for match in _TOKEN.finditer(pattern))
    for token in found:
        if token in ("'", "{", "}", "#", "V", "OO", "OOO") or (
            is_field(token) and len(token) > _LONGEST.get(token[0], 0)
        ):
            raise CodeError(
                f"The datetime pattern `{pattern}` has `{token}`, which Spark does not allow.",
                hint="The year is `yyyy`, and literal letters go in single quotes.",
            )
    return found


def is_field(token: str) -> bool:
    return token.isascii() and token.isalpha()


def _is_number(token: str) -> bool:
    return token[0] in "ySDdHhKkms" or token in ("M", "MM", "L", "LL")


@lru_cache(maxsize=256)
def swallows_digits(pattern: str) -> bool:
    """Whether a field of any length takes the digits of a later one, so that nothing is parsed."""
    is_open = False
    for token in tokens(pattern):
        is_number = _is_number(token)
        varies = is_number and (len(token) == 1 or (token[0] in "yS" and token != "yy"))
        if is_open and varies:
            return True
        is_open = is_number and (is_open or (varies and token[0] != "S"))
    return False


def literal_text(token: str) -> str:
    return (token[1:-1].replace("''", "'") or "'") if token[0] == "'" else token


def format_moment(micros: int, pattern: str, zone: str) -> str:
    place = moments.required_zone(zone)
    offset = moments.offset_at(micros, place)
    year, moment = moments.calendar_of(micros + offset)
    has_era = any(token[0] == "G" for token in tokens(pattern))
    printed = []
    for token in tokens(pattern):
        if not is_field(token):
            printed.append("" if token in "[]" else literal_text(token))
        elif token[0] in "XxZO":
            printed.append(_offset_text(token, offset // SECOND))
        elif token[0] in "Vz":
            full = token == "zzzz"
            printed.append(zone if token == "VV" else zone_names.name_at(micros, zone, full))
        else:
            of_era = has_era and token[0] == "y" and year < 1
            printed.append(_field_text(token, 1 - year if of_era else year, moment))
    return "".join(printed)


def _field_text(token: str, year: int, moment: datetime) -> str:
    letter, count = token[0], len(token)
    if letter == "y":
        digits = f"{abs(year) % 100 if count == 2 else abs(year):0{count}}"
        return (
            "-" * (year < 0 and count != 2) + "+" * (4 <= count < len(digits) and year > 0) + digits
        )
    if letter == "E" or (letter in "ML" and count > 2):
        names, at = (_WEEKDAYS, moment.weekday()) if letter == "E" else (_MONTHS, moment.month - 1)
        return names.split()[at][: 3 if count < 4 else None]
    if letter in "Qq" and count > 2:
        quarter = _NUMBERS["Q"](moment)
        return (
            f"Q{quarter}" if count == 3 else f"{('1st', '2nd', '3rd', '4th')[quarter - 1]} quarter"
        )
    if letter == "S":
        return f"{moment.microsecond:06}000"[:count]
    if letter == "a":
        return ("AM", "PM")[moment.hour > 11]
    if letter == "G":
        return (("Before Christ", "Anno Domini") if count == 4 else ("BC", "AD"))[year > 0]
    return f"{_NUMBERS[letter](moment):0{count}}"


def _offset_text(token: str, offset: int) -> str:
    sign = "-" if offset < 0 else "+"
    hours, minutes, seconds = abs(offset) // 3600, abs(offset) // 60 % 60, abs(offset) % 60
    if token[0] == "O" or token == "ZZZZ":
        rest = f":{minutes:02}" * (token != "O" or bool(minutes or seconds))
        text = f"{sign}{hours:0{min(len(token), 2)}}{rest}" + f":{seconds:02}" * bool(seconds)
        return "GMT" + text * bool(offset)
    if offset == 0 and (token[0] == "X" or token == "ZZZZZ"):
        return "Z"
    colon = ":" if len(token) == 5 or token in ("XXX", "xxx") else ""
    rest = "" if token in ("X", "x") and not minutes else f"{colon}{minutes:02}"
    return f"{sign}{hours:02}{rest}" + f"{colon}{seconds:02}" * (len(token) > 3 and bool(seconds))


@lru_cache(maxsize=256)
def parser(pattern: str, lenient: bool = False) -> tuple[re.Pattern[str], tuple[str, ...]]:
    """An expression with a group for each field, and those fields.

    If `lenient`, a field may also be spelt in another way that leaves its meaning clear.
    """
    parts, found = [], tokens(pattern)
    for at, token in enumerate(found):
        if token[0] in "FQq" or (token[0] == "E" and not lenient):
            raise CodeError(f"`{token}` in `{pattern}` can print a time, but cannot parse one.")
        if is_field(token):
            others = _other_spellings(found, at) if lenient else ""
            parts.append(f"({others or _field_regex(token)})")
        else:
            parts.append({"[": "(?:", "]": ")?"}.get(token) or re.escape(literal_text(token)))
    regex = re.compile("".join(parts) + ")?" * (found.count("[") - found.count("]")), re.A | re.I)
    return regex, tuple(filter(is_field, found))


def _other_spellings(found: tuple[str, ...], at: int) -> str:
    """With the strict one. Numbers with nothing between them are told apart only by width."""
    token = found[at]
    if token[0] == "E" or (token[0] in "ML" and len(token) > 2):
        names = (_WEEKDAYS if token[0] == "E" else f"{_MONTHS} Sept").split()
        return "|".join([*names, *(name[:3] for name in names)])
    if token[0] in "XxZO":
        return rf"{_field_regex(token)}|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|Z|UTC|GMT"
    before, after = (
        [it for it in side if it not in "[]"] for side in (found[:at], found[at + 1 :])
    )
    if token[0] == "S":
        return "" if any(map(_is_number, after[:1])) else r"\d{1,9}"
    is_alone = not any(map(_is_number, before[-1:] + after[:1]))
    return r"\d\d?" if is_alone and len(token) == 2 and token[0] in "MLdHhKkms" else ""


def _field_regex(token: str) -> str:
    letter, count = token[0], len(token)
    if letter == "y" and count != 2:
        return rf"-?\d{{{count},9}}" if count < 4 else rf"-?\d{{{count}}}|[+-]\d{{{count + 1},9}}"
    if letter in "ML" and count > 2:
        return "|".join(name[: 3 if count == 3 else None] for name in _MONTHS.split())
    if letter == "G":
        return "Before Christ|Anno Domini" if count == 4 else "BC|AD"
    if letter == "O" or token == "ZZZZ":
        return (
            r"GMT(?:[+-]\d\d:\d\d(?::\d\d)?)?" if count == 4 else r"GMT(?:[+-]\d\d?(?::\d\d){0,2})?"
        )
    if letter in "XxZ":
        minutes = _OFFSETS[1 if letter == "Z" and count < 4 else count - 1]
        return rf"[+-]\d\d{minutes}" + "|Z" * (letter == "X" or token == "ZZZZZ")
    special = {"S": rf"\d{{1,{count}}}", "a": "AM|PM", "D": rf"\d{{{count},3}}"}
    if letter in "Vz":
        return r"[\w/+:-]+" if count < 4 else r"[\w/+:.&' -]+"
    return special.get(letter) or (r"\d{1,9}" if count == 1 else r"\d\d")


def parse_moment(text: str, pattern: str, zone: str | None) -> int | None:
    """`zone` is for text that names none. Without it, the result is a local time."""
    clock = parse_clock(text, pattern)
    return None if clock is None else clock.instant(zone) if zone else clock.local


def parse_clock(text: str, pattern: str, lenient: bool = False) -> Clock | None:
    regex, fields = parser(pattern, lenient)
    if (found := regex.fullmatch(text)) is None:
        return None
    if swallows_digits(pattern) and not (lenient and min(map(len, fields)) > 1):
        return None
    read = {field: it for field, it in zip(fields, found.groups(), strict=True) if it is not None}
    named = next((_zone(field, it) for field, it in read.items() if field[0] in "XxZVzO"), None)
    days, time, place = _days(read), _time(read), moments.zone_named(named or "")
    if days is None or time is None or abs(days) > 100_000_000:
        return None
    return Clock(days * DAY + time, place) if place or named is None else None


def _zone(field: str, text: str) -> str:
    if field[0] in "Vz":
        return zone_names.zone_meant(text, None if field == "VV" else field == "zzzz")
    return text.upper()


def _days(read: dict[str, str]) -> int | None:
    parts = {"y": 1970, "M": 1, "d": 1, "D": 1}
    for field, text in read.items():
        letter = field[0].replace("L", "M")
        if letter == "M" and len(field) > 2:
            parts["M"] = [name[:3] for name in _MONTHS.lower().split()].index(text[:3].lower()) + 1
        elif letter in parts:
            parts[letter] = int(text) + 2000 * (field == "yy")
    if era := next((text for field, text in read.items() if field[0] == "G"), None):
        if parts["y"] < 1:
            return None
        parts["y"] = 1 - parts["y"] if era[0] in "Bb" else parts["y"]
    days, next_year = moments.days_of(parts["y"], parts["M"], parts["d"]), parts["y"] + 1
    if days is None or parts["D"] < 1:
        return None
    days += parts["D"] - 1
    return days if days < (moments.days_of(next_year, 1, 1) or 0) else None


def _time(read: dict[str, str]) -> int | None:
    by_letter = {field[0]: text for field, text in read.items()}
    clock = {letter: int(text) for letter, text in by_letter.items() if letter in _RANGES}
    if any(not _RANGES[letter][0] <= it <= _RANGES[letter][1] for letter, it in clock.items()):
        return None
    half = {"AM": 0, "PM": 12}.get(by_letter.get("a", "").upper())
    if "H" in clock or "k" in clock:
        hour = clock.get("H", clock.get("k", 0)) % 24
        if half is not None and half != hour // 12 * 12:
            return None
    else:
        hour = clock.get("h", clock.get("K", 0)) % 12 + (half or 0)
    seconds = (hour * 60 + clock.get("m", 0)) * 60 + clock.get("s", 0)
    return seconds * SECOND + int(by_letter.get("S", "").ljust(6, "0")[:6])
