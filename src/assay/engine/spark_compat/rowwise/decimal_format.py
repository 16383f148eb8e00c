"""`format_number`, whose patterns, such as `#,##0.00;(#)`, are those of Java's DecimalFormat."""

import math
import re
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache

from assay.engine.spark_compat.rowwise.numbers import round_decimal
from assay.errors import NOT_SUPPORTED

_AFFIX = r"(?:'[^']*'|[^#0,.;'])*"
_HALF = re.compile(rf"({_AFFIX})([#,]*[0,]*)(?:(\.)(0*#*))?(?:E(0+))?({_AFFIX})")
_WIDE = Context(prec=800)


@dataclass(frozen=True)
class _Pattern:
    positive: tuple[str, str]
    negative: tuple[str, str]
    whole_digits: range
    places: range
    group: int
    always_point: bool
    exponent_digits: int
    multiplier: int


def grouped(number: float | int | Decimal, places: int) -> str | None:
    """With so many places, and thousands set apart by commas."""
    if places < 0:
        return None
    if isinstance(number, float) and not math.isfinite(number):
        return formatted(number, "")
    return f"{_rounded(number, min(places, 340) if isinstance(number, float) else places):,f}"


def formatted(number: float | int | Decimal, text: str) -> str:
    pattern = _pattern(text or "#,##0")
    if isinstance(number, float) and math.isnan(number):
        return "NaN"
    before, after = pattern.negative if math.copysign(1, number) < 0 else pattern.positive
    if isinstance(number, float):
        size: float | Decimal = abs(number) * pattern.multiplier
    else:
        size = _WIDE.multiply(Decimal(number).copy_abs(), pattern.multiplier)
    if math.isinf(size):
        return f"{before}∞{after}"
    return before + (_scientific if pattern.exponent_digits else _plain)(size, pattern) + after


def _rounded(size: float | Decimal, places: int) -> Decimal:
    printed = Decimal(str(size))  # a double's binary value counts only when digits are cut off
    exact = printed if int(printed.as_tuple().exponent) >= -places else Decimal(size)
    return round_decimal(exact, places, to_even=True)


def _plain(size: float | Decimal, pattern: _Pattern) -> str:
    whole, _, fraction = f"{_rounded(size, pattern.places.stop):f}".partition(".")
    whole = whole.lstrip("0").rjust(pattern.whole_digits.start, "0")
    if pattern.group:
        whole = re.sub(rf"(?<=\d)(?=(?:\d{{{pattern.group}}})+$)", ",", whole)
    return _joined(whole, fraction, pattern.places.start, pattern)


def _scientific(size: float | Decimal, pattern: _Pattern) -> str:
    least, most = pattern.whole_digits.start, pattern.whole_digits.stop
    rounded = _rounded(size, most + pattern.places.stop - 1 - Decimal(str(size)).adjusted())
    first = rounded.adjusted() if rounded else 0
    in_steps = most > max(least, 1)  # as engineers write it
    exponent = first // most * most if in_steps else first + 1 - least
    count = first + 1 - exponent
    digits = "".join(map(str, rounded.as_tuple().digits)).ljust(count, "0")
    mantissa = _joined(
        digits[:count], digits[count:], least + pattern.places.start - count, pattern
    )
    exponent = exponent if rounded else 0
    return f"{mantissa}E{'-' * (exponent < 0)}{abs(exponent):0{pattern.exponent_digits}}"


def _joined(whole: str, fraction: str, least_places: int, pattern: _Pattern) -> str:
    fraction = fraction.rstrip("0").ljust(least_places, "0")
    point = "." if fraction or pattern.always_point else ""
    return (whole if whole or fraction else "0") + point + fraction


@lru_cache(maxsize=256)
def _pattern(text: str) -> _Pattern:
    found = _HALF.match(text)
    assert found
    rest = text[found.end() :]
    other = _HALF.fullmatch(rest[1:]) if rest.startswith(";") else None
    before, with_commas, point, fraction, exponent, after = found.groups("")
    if (rest and not other) or with_commas.endswith(","):
        raise ValueError(f"`{text}` is not a valid number pattern.")
    if exponent and "0" not in with_commas + fraction and not point:
        raise ValueError(f"{NOT_SUPPORTED}The pattern `{text}` needs a 0 before its E.")
    whole = with_commas.replace(",", "")
    least, least_places = whole.count("0"), fraction.count("0")
    if point and "0" not in whole + fraction:  # `#.#` stands for `0.#`, and `.#` for `.0`
        least, least_places = (1, 0) if whole else (0, min(len(fraction), 1))
    positive = _affix(before), _affix(after)
    negative = (_affix(other[1]), _affix(other[6])) if other and other[0] else positive
    marks = re.sub("'[^']*'", "", before + after)
    return _Pattern(
        positive,
        ("-" + positive[0], positive[1]) if negative == positive else negative,
        whole_digits=range(least, len(whole)),
        places=range(least_places, len(fraction)),
        group=len(with_commas.rpartition(",")[2]) if "," in with_commas else 0,
        always_point=bool(point) and not (whole and fraction),
        exponent_digits=len(exponent),
        multiplier=100 if "%" in marks else 1000 if "‰" in marks else 1,
    )


def _affix(text: str) -> str:
    return re.sub("'(')?|(¤)", lambda it: "$" if it[2] else it[1] or "", text)
