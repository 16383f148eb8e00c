"""Turns text into a column's type. NULL in the result marks what did not fit."""

import base64
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.options.read_options import ValueOptions
from assay.connectors.files.values import date_patterns, dates, lossless_numbers, numbers
from assay.connectors.files.values.local_times import in_zone
from assay.engine.spark_compat.rowwise import moments, time_patterns
from assay.engine.spark_compat.rowwise.moments import DAY, Clock

_DATE = r"[1-9]\d{3}-\d\d-\d\d"
_LOCAL = _DATE + r"(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_ZONED = _DATE + r"[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)"
_ISO = re.compile(r"(?:\d{4}|[-+]\d{4,6})-\d")
_FRACTION = r"(?:\.\d+)?(?:[eE][-+]?\d{1,2})?"
_SURE_DIGITS = 15
"""A double keeps this many digits of any number."""
_BELOW_MICROSECONDS = re.compile(r"\d\d[.,:]\d{6}0*[1-9]")
_NON_NUMBER = re.compile(r"[-+]?(?:inf|infinity)|nan", re.IGNORECASE)
_WIDE = Context(prec=100, rounding=ROUND_HALF_UP)


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def pattern_for(kind: pa.DataType, options: ValueOptions) -> str | None:
    if pa.types.is_date(kind):
        return options.date_format
    return options.timestamp_format if kind.tz else options.local_timestamp_format


def read_plain(text: pa.Array, kind: pa.DataType, options: ValueOptions) -> pa.Array:
    """The values that are spelt as programs write them, all at once."""
    if pa.types.is_integer(kind):
        return _cast(text, _whole(18, options), kind)
    if pa.types.is_floating(kind):
        typed = _cast(text, _whole(400, options) + _FRACTION, kind)
        return _unrounded(text, typed) if options.exact else typed
    if pa.types.is_decimal(kind):
        fraction = rf"(?:\.\d{{1,{kind.scale}}})?" if kind.scale else ""
        return _cast(text, _whole(kind.precision - kind.scale, options) + fraction, kind)
    if pa.types.is_boolean(kind):
        return _cast(text, "(?i:true|false)", kind)
    if not is_moment(kind) or date_patterns.may_differ_from_iso(pattern_for(kind, options)):
        return pa.nulls(len(text), kind)
    if pa.types.is_date(kind):
        return _cast(text, _DATE, kind)
    local = _cast(text, _LOCAL, pa.timestamp("us"))
    if not kind.tz:
        return local
    placed = in_zone(local, options.zone).cast(kind)
    if placed.null_count == text.null_count:
        return placed
    return pc.coalesce(placed, _cast(text, _ZONED, kind))


def reader(
    kind: pa.DataType, options: ValueOptions, choice: frozenset[str] | None
) -> Callable[[str], Any]:
    """Reads one value that is not plain, as Arrow takes it; None if it does not fit.

    `choice` holds the decimal marks, or the orders of a date's numbers, that the file leaves
    possible. With None, only what Spark reads is taken.
    """
    if is_number(kind):
        return lambda text: _number(text.strip(), kind, options, choice)
    if is_moment(kind):
        return lambda text: _moment(text.strip(), kind, options, choice)
    if pa.types.is_boolean(kind):
        return lambda text: {"true": True, "false": False}.get(text.strip().lower())
    return _base64 if pa.types.is_binary(kind) else lambda _: None


def read_strictly(text: pa.Array, kind: pa.DataType, options: ValueOptions) -> pa.Array:
    typed = read_plain(text, kind, options)
    if typed.null_count == text.null_count:
        return typed
    others = pc.if_else(typed.is_null(), text, None).dictionary_encode()
    values = map(reader(kind, options, None), others.dictionary.to_pylist())
    return pc.coalesce(typed, pa.array(list(values), kind).take(others.indices))


def _whole(digits: int, options: ValueOptions) -> str:
    if not digits:
        return "-?0"
    return rf"-?(?:0|[1-9]\d{{0,{digits - 1}}})" if options.exact else rf"-?\d{{1,{digits}}}"


def _unrounded(text: pa.Array, typed: pa.Array) -> pa.Array:
    doubted = typed.is_valid()
    if typed.type == pa.float64():
        doubted = pc.and_(doubted, pc.greater(pc.binary_length(text), _SURE_DIGITS))
        if not doubted.true_count:
            return typed
        doubted = pc.and_(doubted, pc.not_equal(typed.cast(pa.string()), text))
    spellings = text.filter(doubted).unique().to_pylist()
    rounded = [each for each in spellings if lossless_numbers.spelt(each, typed.type) is None]
    return pc.if_else(pc.is_in(text, pa.array(rounded, text.type)), None, typed)


def _cast(text: pa.Array, pattern: str, kind: pa.DataType) -> pa.Array:
    matches = pc.match_substring_regex(text, f"^{pattern}$")
    try:
        return (pc.if_else(matches, text, None) if matches.false_count else text).cast(kind)
    except pa.ArrowInvalid:  # out of range, such as 30 February: each is then read by itself
        return pa.nulls(len(text), kind)


def _number(
    text: str, kind: pa.DataType, options: ValueOptions, choice: frozenset[str] | None
) -> int | float | Decimal | None:
    found = numbers.readings(text)
    if choice is None:
        plain = found.get(".") if re.fullmatch(r"[-+]?[\d.]+(?:[eE].+)?", text) else None
    else:
        plain = next((found[m] for m in found if m in choice), next(iter(found.values()), None))
    word = dict(options.non_numbers).get(text, text)
    if pa.types.is_floating(kind) and _NON_NUMBER.fullmatch(word):
        return float(word)
    if (
        plain is None
        or len(plain) > 1000
        or (options.exact and re.match(lossless_numbers.CODE, text))
    ):
        return None
    if options.exact and not pa.types.is_integer(kind):
        return lossless_numbers.spelt(plain, kind)
    if pa.types.is_floating(kind):
        return float(plain)
    if pa.types.is_decimal(kind):
        value = Decimal(plain)
        if value and value.adjusted() > 38:
            return None
        value = _WIDE.quantize(value, Decimal(1).scaleb(-kind.scale))
        return value if value.copy_abs() < 10 ** (kind.precision - kind.scale) else None
    # Spreadsheets and pandas write whole numbers as 2.00 and 2.0.
    whole = re.fullmatch(r"(-?\d+)" + ("" if choice is None else r"(?:\.00?)?"), plain)
    bound = 1 << (kind.bit_width - 1)
    return int(whole[1]) if whole and -bound <= int(whole[1]) < bound else None


def _moment(
    text: str, kind: pa.DataType, options: ValueOptions, choice: frozenset[str] | None
) -> int | None:
    """In days or microseconds since 1970."""
    clock = _clock(text, pattern_for(kind, options), choice)
    if clock is None or (options.exact and _is_altered(text, clock, kind, options.zone)):
        return None
    if pa.types.is_date(kind):
        return clock.local // DAY
    micros = clock.instant(options.zone) if kind.tz else clock.local
    return micros if abs(micros) < 2**63 else None


def _clock(text: str, pattern: str | None, choice: frozenset[str] | None) -> Clock | None:
    if pattern and (clock := time_patterns.parse_clock(text, pattern, lenient=True)):
        return clock
    is_iso = _ISO.match(text) and not (pattern and date_patterns.rules_out_iso(text, pattern))
    if not (is_iso or (choice is not None and not pattern)):
        return None
    found = dates.readings(text)
    fallback = next(iter(found.values()), None)
    return next((found[order] for order in found if order in (choice or ())), fallback)


def _is_altered(text: str, clock: Clock, kind: pa.DataType, zone: str) -> bool:
    """Whether the type would drop its time, its offset or its last digits, or would move it."""
    if _BELOW_MICROSECONDS.search(text):
        return True
    if pa.types.is_date(kind):
        return clock.zone is not None or bool(clock.local % DAY)
    if not kind.tz:
        return clock.zone is not None
    return moments.is_skipped(clock.local, clock.zone or moments.required_zone(zone))


def _base64(text: str) -> bytes | None:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return None
