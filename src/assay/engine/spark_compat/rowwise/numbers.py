"""Numbers from text, as text, and rounded."""

import math
import re
import struct
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal

BLANKS = "".join(map(chr, range(33)))  # what Java's trim removes
BLANKS_AND_DELETE = BLANKS + "\x7f"  # what Spark's own parsers skip

_WIDE = Context(prec=800, Emax=10**9, Emin=-(10**9))
_WHOLE = re.compile(r"([+-]?)0*([0-9]{0,19})(\.[0-9]*)?")
_FLOAT = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[dDfF]?")
_HEX_FLOAT = re.compile(r"([+-]?0x(?:[0-9a-f]+\.?|[0-9a-f]*\.[0-9a-f]+)p[+-]?[0-9]+)[df]?", re.I)
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,9})?")
_SPECIAL = re.compile(r"(?i:[+-]?inf(inity)?|nan)|[+-]NaN")
TRUE_WORDS = ("t", "true", "y", "yes", "1")
FALSE_WORDS = ("f", "false", "n", "no", "0")


def parse_whole(text: str, bits: int, ansi: bool) -> int | None:
    text = text.strip(BLANKS_AND_DELETE)
    found = _WHOLE.fullmatch(text)
    if not found or text in ("", "+", "-") or (ansi and found[3]):
        return None
    number = int(found[1] + "0" + found[2])
    return number if wrap(number, bits) == number else None


def parse_double(text: str) -> float | None:
    text = text.strip(BLANKS)
    if found := _FLOAT.fullmatch(text):
        return float(found[1])
    if found := _HEX_FLOAT.fullmatch(text):
        try:
            return float.fromhex(found[1])
        except OverflowError:
            return -math.inf if text.startswith("-") else math.inf
    if _SPECIAL.fullmatch(text):
        return math.nan if text.lower().endswith("nan") else float(text)
    return None


def parse_decimal(text: str, precision: int, scale: int) -> Decimal | None:
    text = text.strip(BLANKS)
    return fit(Decimal(text), precision, scale) if _DECIMAL.fullmatch(text) else None


def parse_boolean(text: str) -> bool | None:
    word = text.strip(BLANKS_AND_DELETE).lower()
    return word in TRUE_WORDS if word in TRUE_WORDS + FALSE_WORDS else None


def fit(number: Decimal, precision: int, scale: int) -> Decimal | None:
    """The number rounded to `scale` places, unless it then has too many digits."""
    if number and number.adjusted() >= precision - scale:
        return None
    rounded = number.quantize(Decimal(1).scaleb(-scale), ROUND_HALF_UP, _WIDE)
    return None if rounded and rounded.adjusted() >= precision - scale else rounded


def wrap(number: int | Decimal, bits: int) -> int:
    """The low bits of the whole part, as Java narrows a number."""
    half = 1 << (bits - 1)
    return (int(number) + half) % (2 * half) - half


def float_text(number: float, single: bool = False) -> str:
    """As Java prints a double, or a float."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    shortest = _shortest_single(number) if single else repr(number)
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(float(shortest))
    if number.is_integer() and abs(number) < 2**63:
        shortest = _whole_digits(int(number), 24 if single else 53)
    sign, digits, _ = (exact := Decimal(shortest).normalize()).as_tuple()
    rest = "".join(map(str, digits[1:])) or "0"
    return f"{'-' * sign}{digits[0]}.{rest}E{exact.adjusted()}"


def _whole_digits(number: int, bits: int) -> str:
    """Java 17 drops only the digits that surely mean nothing, which may leave one too many."""
    unit = 10 ** (len(str(2 ** max(abs(number).bit_length() - bits - 2, 0))) - 1)
    return "-" * (number < 0) + str((abs(number) + unit // 2) // unit * unit)


def _shortest_single(number: float) -> str:
    bits = struct.pack("f", number)
    tries = (f"{number:.{digits}e}" for digits in range(9))
    return next(text for text in tries if struct.pack("f", float(text)) == bits)


def nearest_whole(number: float) -> float:
    """Unlike `bround`, `rint` keeps the sign of a zero."""
    return math.copysign(round(number), number) if math.isfinite(number) else number


def round_float(number: float, places: int, to_even: bool) -> float:
    """Spark rounds the digits that a double prints as, not its binary value."""
    if not math.isfinite(number):
        return number
    return float(round_decimal(Decimal(repr(number)), places, to_even)) + 0.0


def round_whole(number: int, places: int, to_even: bool, bits: int, ansi: bool) -> int:
    rounded = round_decimal(Decimal(number), places, to_even)
    if ansi and wrap(rounded, bits) != rounded:
        raise OverflowError(f"[ARITHMETIC_OVERFLOW] {number} rounds to more than its type holds.")
    return wrap(rounded, bits)


def round_decimal(number: Decimal, places: int, to_even: bool) -> Decimal:
    step = Decimal(1).scaleb(-max(min(places, 400), -400))
    return number.quantize(step, ROUND_HALF_EVEN if to_even else ROUND_HALF_UP, _WIDE)


def round_toward(number: Decimal, places: int, up: bool) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), ROUND_CEILING if up else ROUND_FLOOR, _WIDE)


def negated(number: Decimal, only_if_negative: bool) -> Decimal:
    """Rounded to 34 digits, as Scala does it."""
    return number if only_if_negative and number > 0 else Context(prec=34).minus(number)


def saturated(number: float, bits: int) -> int:
    half = 1 << (bits - 1)
    return 0 if math.isnan(number) else int(max(min(number, half - 1), -half))
