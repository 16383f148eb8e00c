"""Literals, typed as Spark's parser types them."""

import re
from datetime import date
from decimal import Decimal

from pyspark.sql import types as T

from assay.logical import build
from assay.logical.event_time import MICROS
from assay.logical.special_times import special_cast
from assay.logical.tree import Expression
from assay.sql.tokenizer import Cursor
from assay.sql.types import DAY_TIME, YEAR_MONTH, interval_type

Literal = Expression.Literal

_TYPES: dict[str, T.DataType] = {
    "DATE": T.DateType(),
    "TIME": T.TimeType(),
    "TIMESTAMP": T.TimestampType(),
    "TIMESTAMP_LTZ": T.TimestampType(),
    "TIMESTAMP_NTZ": T.TimestampNTZType(),
}
TYPED = (*_TYPES, "X")
_WHOLE = {"Y": ("byte", 7), "S": ("short", 15), "": ("integer", 31), "L": ("long", 63)}
# Months for the first two, microseconds for the others.
_SIZES = {unit.upper(): size for unit, size in MICROS.items()} | {"YEAR": 12, "MONTH": 1}
_FIELDS = {"WEEK": "DAY", "MILLISECOND": "SECOND", "MICROSECOND": "SECOND"}
_AMOUNT = r"[+-]?\s*(?:\d+\.?\d*|\.\d+)"
_HOUR = r"(?:[01]?\d|2[0-3])(?!\d)"
_CLOCK = rf"{_HOUR}(?::[0-5]?\d(?::[0-5]?\d(?:\.\d*)?)?)?"
_TIME = re.compile(rf"(?:T|(?=\d+:)){_CLOCK}")
_MOMENT = re.compile(rf"([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_CLOCK}(?![\d:]).*)?)?)?")

Amounts = list[tuple[Decimal, str]]


def read_number(words: Cursor) -> Expression:
    written = words.accept("-") + words.peek().text.upper()
    digits = written.rstrip("BDLSYF")
    value, suffix = Decimal(digits), written[len(digits) :]
    if suffix == "F":
        made = Literal(float=float(value))
    elif suffix == "D" or (not suffix and "E" in digits):
        made = Literal(double=float(value))
    elif suffix == "BD" or (not suffix and ("." in digits or not _fits(value, "L"))):
        made = _decimal(value, words)
    else:
        suffix = suffix or ("" if _fits(value, "") else "L")
        if not (digits.lstrip("-").isdecimal() and _fits(value, suffix)):
            raise words.error("this number does not fit its type")
        made = Literal()
        setattr(made, _WHOLE[suffix][0], int(value))
    words.take()
    return Expression(literal=made)


def _fits(value: Decimal, suffix: str) -> bool:
    bound: int = 2 ** _WHOLE[suffix][1]
    return -bound <= value < bound


def _decimal(value: Decimal, words: Cursor) -> Literal:
    scale = max(-int(value.as_tuple().exponent), 0)
    precision = max(value.adjusted() + 1 + scale, scale, 1)
    if precision > 38:
        raise words.error("a decimal has at most 38 digits")
    return Literal(decimal=Literal.Decimal(value=f"{value:f}", precision=precision, scale=scale))


def read_typed(words: Cursor) -> Expression:
    """One of `TYPED` and a string, such as `DATE '2024-02-29'`."""
    kind, text = words.peek().key, words.peek(1).text.strip()
    try:
        made = _typed(kind, text)
    except ValueError:
        raise words.error(f"this is not a valid {'binary' if kind == 'X' else kind}") from None
    words.index += 2
    return made


def _typed(kind: str, text: str) -> Expression:
    if kind == "X":
        return Expression(literal=Literal(binary=bytes.fromhex("0" * (len(text) % 2) + text)))
    if kind != "TIME" and (special := special_cast(text, _TYPES[kind])):
        return special
    if not (match := (_TIME if kind == "TIME" else _MOMENT).fullmatch(text)):
        raise ValueError(text)
    if kind != "TIME":
        year, month, day = (int(part or 1) for part in match.groups())
        twin = date(2000 + year % 400, month, day)  # Python's years are from 1 to 9999
        if kind == "DATE" and 1 <= year <= 9999:
            return build.literal(twin.replace(year=year))
    # A cast, since the instant depends on the session's time zone.
    made = build.cast(build.literal(text), _TYPES[kind])
    made.common.origin.python_origin.fragment = "SQL LITERAL"  # for the column's name
    return made


def sees_interval(words: Cursor) -> bool:
    """Whether INTERVAL starts a literal here, and is not a column's name."""
    signed = words.peek(1).key in ("-", "+")
    amount, unit = words.peek(1 + signed), _unit(words.peek(2 + signed).key)
    return words.sees("INTERVAL") and (
        amount.kind == "string" or (amount.kind == "number" and bool(unit))
    )


def read_interval(words: Cursor) -> Expression:
    amounts = read_amounts(words)
    units = [_FIELDS.get(unit, unit) for _, unit in amounts]
    total = int(sum(amount * _SIZES[unit] for amount, unit in amounts))
    fields = YEAR_MONTH if units[0] in YEAR_MONTH else DAY_TIME
    if not set(units) <= set(fields):
        raise words.error("an interval cannot mix years or months with days or less")
    if abs(total) >= 2 ** (31 if fields == YEAR_MONTH else 63):
        raise words.error("this interval is too long")
    made = Literal()
    setattr(made, "year_month_interval" if fields == YEAR_MONTH else "day_time_interval", total)
    # The fields matter: a date plus whole days is a date, and plus hours a timestamp.
    data_type = interval_type(min(units, key=fields.index), max(units, key=fields.index))
    return build.cast(Expression(literal=made), data_type)


def read_amounts(words: Cursor) -> Amounts:
    """An interval in any of its spellings, as amounts with their units."""
    words.expect("INTERVAL")
    amounts: Amounts = []
    if words.peek().kind == "string" and not _unit(words.peek(1).key):
        amounts = _spelt_out(words)
    else:
        while _unit(words.peek(1 + words.sees("-", "+")).key) and _sees_amount(words):
            amounts += _read_amount(words)
    if not amounts or any(amount % 1 and unit != "SECOND" for amount, unit in amounts):
        raise words.error("expected an interval such as INTERVAL 5 MINUTES")
    return amounts


def _sees_amount(words: Cursor) -> bool:
    return words.peek(int(words.sees("-", "+"))).kind in ("number", "string")


def _unit(word: str) -> str:
    unit = word.upper().removesuffix("S")
    return unit if unit in _SIZES else ""


def _spelt_out(words: Cursor) -> Amounts:
    text = words.peek().text.strip().upper().removeprefix("INTERVAL")
    part = rf"\s*({_AMOUNT})\s+([A-Z]+)\b"
    found = [(Decimal(n.replace(" ", "")), _unit(unit)) for n, unit in re.findall(part, text)]
    if not re.fullmatch(f"(?:{part})+", text) or not all(unit for _, unit in found):
        return []
    words.take()
    return found


def _read_amount(words: Cursor) -> Amounts:
    sign = -1 if words.accept("-", "+") == "-" else 1
    text, first = words.take().text.strip(), _unit(words.take().key)
    units: tuple[str, ...] = (first,)
    if words.accept("TO"):
        fields = YEAR_MONTH if first in YEAR_MONTH else DAY_TIME
        last = words.expect(*fields)
        units = fields[fields.index(first) : fields.index(last) + 1] if first in fields else ()
    sign *= -1 if text.startswith("-") else 1
    numbers = re.split(r"[-: ]", text.lstrip("+- "))
    if len(numbers) != len(units) or not all(re.fullmatch(_AMOUNT, n) for n in numbers):
        raise words.error(f"'{text}' does not fit the interval's units")
    return [(sign * Decimal(n), unit) for n, unit in zip(numbers, units, strict=True)]
