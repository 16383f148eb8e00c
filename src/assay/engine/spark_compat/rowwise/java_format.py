"""The formats of `format_string`, which are those of Java's Formatter."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count
from typing import Any

from assay.engine.spark_compat.rowwise.numbers import float_text, round_decimal
from assay.errors import CodeError, UnsupportedError

_SPECIFIER = re.compile(r"%(?:(\d+)\$)?([-#+ 0,(<]*)(\d*)(?:\.(\d+))?([a-zA-Z%]?)")
# The flags that each conversion takes.
_FLAGS = {
    "s": "-", "b": "-", "c": "-", "d": "-+ 0,(", "o": "-#+ 0(", "x": "-#+ 0(", "e": "-#+ 0(",
    "f": "-#+ 0,(", "g": "-+ 0,(", "%": "-", "n": "",
}  # fmt: skip


@dataclass(frozen=True)
class Specifier:
    argument: int
    flags: str
    width: int
    precision: int | None
    letter: str
    capitals: bool


@lru_cache(maxsize=1024)
def pieces(pattern: str) -> list[str | Specifier]:
    made: list[str | Specifier] = []
    following, at, end = count(), -1, 0
    for found in _SPECIFIER.finditer(pattern):
        position, flags, width, precision, letter = found.groups()
        _check(found)
        made.append(pattern[end : found.start()])
        end = found.end()
        if letter in "%n":
            made.append(_padded("%" if letter == "%" else "\n", flags, int(width or 0)))
            continue
        at = at if "<" in flags else int(position) - 1 if position else next(following)
        places = None if precision is None else int(precision)
        made.append(Specifier(at, flags, int(width or 0), places, letter.lower(), letter.isupper()))
    return [*made, pattern[end:]]


def format_string(arguments: dict[str, Any], sizes: Sequence[int]) -> str | None:
    """The first argument is the format. `sizes` are the others' bits, if they are numbers."""
    pattern, *values = arguments.values()
    if pattern is None:
        return None
    return "".join(
        it if isinstance(it, str) else _filled(it, values, sizes) for it in pieces(pattern)
    )


def _check(found: re.Match[str]) -> None:
    position, flags, width, precision, letter = found.groups()
    if letter and letter in "aAhHtT":
        raise UnsupportedError(f"`format_string` with `%{letter}` is not supported.")
    given = set(flags)
    if (
        letter.lower() not in _FLAGS
        or letter in "DOFN"
        or given - {"<"} - set(_FLAGS[letter.lower()])
        or len(given) < len(flags)
        or (given & {"-", "0"} and not width)
        or given >= {"-", "0"}
        or given >= {"+", " "}
        or (precision and letter.lower() not in "sbefg")
        or (position and not int(position))
    ):
        raise CodeError(f"`{found[0]}` is not valid in the format `{found.string}`.")


def _filled(specifier: Specifier, values: Sequence[Any], sizes: Sequence[int]) -> str:
    if not 0 <= specifier.argument < len(values):
        raise ValueError("The format of `format_string` names more arguments than it is given.")
    text = _converted(specifier, values[specifier.argument], sizes[specifier.argument])
    return _padded(text.upper() if specifier.capitals else text, specifier.flags, specifier.width)


def _converted(specifier: Specifier, value: Any, bits: int) -> str:
    letter = specifier.letter
    if letter == "b":
        value = value is not None and value is not False
    if letter in "sb" or value is None:
        text = float_text(value, bits == 32) if isinstance(value, float) else str(value)
        text = "null" if value is None else text.lower() if isinstance(value, bool) else text
        return text[: specifier.precision]
    if isinstance(value, float) and letter in "efg":
        return _float(specifier, value)
    if type(value) is int and letter == "d":
        return _signed(specifier, value < 0, f"{abs(value):{',' * (',' in specifier.flags)}}")
    if type(value) is int and letter in "ox" and not set(specifier.flags) & set("+ ("):
        prefix = {"o": "0", "x": "0x"}[letter] * ("#" in specifier.flags)
        zeros = (specifier.width - len(prefix)) * ("0" in specifier.flags)
        return prefix + format(value % 2**bits, letter).rjust(zeros, "0")
    if type(value) is int and letter == "c" and bits < 64:
        return "?" if 0xD800 <= value < 0xE000 else chr(value)
    raise ValueError(
        f"`format_string` cannot write `{value}` by %{letter}. Cast it, as Spark asks."
    )


def _float(specifier: Specifier, number: float) -> str:
    if math.isnan(number):
        return "NaN"
    negative, letter = math.copysign(1, number) < 0, specifier.letter
    if math.isinf(number):
        return _signed(specifier, negative, "Infinity")
    size = Decimal(float_text(abs(number)))
    places = 6 if specifier.precision is None else specifier.precision
    if letter != "f":
        places = max(places - 1, 0) if letter == "g" else places
        size = round_decimal(size, places - size.adjusted(), to_even=False)
    exponent = size.adjusted() if size else 0
    if letter == "g" and -4 <= exponent <= places:
        letter, places = "f", places - exponent
    point = "." * ("#" in specifier.flags and not places)
    if letter == "f":
        digits = f"{round_decimal(size, places, False):{',' * (',' in specifier.flags)}f}{point}"
    else:
        digits = f"{size.scaleb(-exponent):.{places}f}{point}e{exponent:+03}"
    return _signed(specifier, negative, digits)


def _signed(specifier: Specifier, negative: bool, digits: str) -> str:
    flags = specifier.flags
    before, after = "+" * ("+" in flags) + " " * (" " in flags), ""
    if negative:
        before, after = ("(", ")") if "(" in flags else ("-", "")
    if "0" in flags and digits[0].isdigit():
        digits = digits.rjust(specifier.width - len(before + after), "0")
    return before + digits + after


def _padded(text: str, flags: str, width: int) -> str:
    blanks = " " * (width - len(text.encode("utf-16-le")) // 2) if width else ""
    return text + blanks if "-" in flags else blanks + text
