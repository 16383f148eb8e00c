"""JSON as Spark's parser reads and prints it."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from assay.engine.spark_compat.rowwise.numbers import float_text

_TOKEN = re.compile(
    r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|(/\*.*?\*/|//[^\r\n]*)|([\w$@#*+.-]+)(\s*:)?""",
    re.S,
)
_ESCAPE = re.compile(r"\\\\|\\u00[01][a-f]")
_BROKEN_NUMBER = re.compile(r"(?=-?\d)(?!-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?(\s|$))")
_BROKEN_WORD = re.compile(r"(?:true|false|null|NaN|-?Infinity)\w")
_SURROGATES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.I)
_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")
_INFINITIES = {"+INF": "Infinity", "+Infinity": "Infinity", "-INF": "-Infinity"}


class Scientific(Decimal):
    """A number that was written with an exponent."""


class Repeating(dict[str, Any]):
    """An object that has a key twice. `items` gives every member."""

    def __init__(self, members: list[tuple[str, Any]]) -> None:
        super().__init__(members)
        self.members = members

    def items(self) -> Iterable[tuple[str, Any]]:  # type: ignore[override]
        return self.members


@dataclass(frozen=True)
class Syntax:
    """What is allowed beyond the standard."""

    single_quotes: bool = True
    non_numeric_numbers: bool = True
    control_characters: bool = False
    comments: bool = False
    unquoted_names: bool = False
    leading_zeros: bool = False
    any_escape: bool = False
    exact: bool = False
    """Fractions are read as decimals."""

    def load(self, text: str) -> Any:
        """The first value in the text. Raises ValueError."""
        if "\\u" in text:  # half a surrogate pair cannot be stored
            text = _SURROGATES.sub(lambda found: "?" if found[1] else found[0], text)
        try:
            return self._first_value(text)
        except ValueError:
            if (standard := _TOKEN.sub(self._standard, text)) == text:
                raise
        return self._first_value(standard)

    def _first_value(self, text: str) -> Any:
        text = text.lstrip(" \t\r\n")
        if text[:1] != "{" and (_BROKEN_NUMBER.match(text) or _BROKEN_WORD.match(text)):
            raise ValueError("text follows a value")
        try:
            return self._decoder.raw_decode(text)[0]
        except RecursionError as error:
            raise ValueError("nested too deeply") from error

    @cached_property
    def _decoder(self) -> json.JSONDecoder:
        return json.JSONDecoder(
            object_pairs_hook=_object,
            parse_float=_exact if self.exact else float,
            parse_constant=float if self.non_numeric_numbers else _no_number,
            strict=not self.control_characters,
        )

    def _standard(self, token: re.Match[str]) -> str:
        double, single, comment, word, colon = token.groups()
        if comment:
            return " " if self.comments else token[0]
        if word is None:
            body = single if double is None else double
            allowed = double is not None or self.single_quotes
            return '"' + re.sub(r'(?s)\\.|"', self._escape, body) + '"' if allowed else token[0]
        if colon:
            return f'"{word}":' if self.unquoted_names and "." not in word else token[0]
        return _INFINITIES.get(word) or (
            re.sub(r"^(-?)0+(?=\d)", r"\1", word) if self.leading_zeros else word
        )

    def _escape(self, found: re.Match[str]) -> str:
        letter = found[0][-1]
        if letter in '"\\/bfnrtu':
            return "\\" + letter
        is_allowed = self.any_escape or (letter == "'" and self.single_quotes)
        return json.dumps(letter)[1:-1] if is_allowed else found[0]


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(members)
    return made if len(made) == len(members) else Repeating(members)


def _exact(text: str) -> Decimal | float:
    try:
        return Scientific(text) if "e" in text or "E" in text else Decimal(text)
    except ArithmeticError:  # the exponent has too many digits
        return float(text)


def _no_number(text: str) -> float:
    raise ValueError(text)


def dump(value: Any) -> str:
    """With no spaces, and with numbers as Java prints them."""
    if isinstance(value, str):
        text = json.encoder.encode_basestring(value)
        return _ESCAPE.sub(_upper_digit, text) if "\\u" in text else text
    if isinstance(value, dict):
        return "{" + ",".join(f"{dump(key)}:{dump(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dump, value)) + "]"
    return dump_float(float(value)) if isinstance(value, float | Decimal) else json.dumps(value)


def reprinted(value: Any) -> str:
    """A part of a document, as Spark copies it. An emoji, say, is then two escapes."""
    text = dump(value)
    return text if text.isascii() else _BEYOND_16_BITS.sub(_escaped_pair, text)


def _escaped_pair(letter: re.Match[str]) -> str:
    return json.dumps(letter[0])[1:-1].upper().replace("U", "u")


def _upper_digit(escape: re.Match[str]) -> str:
    return escape[0] if escape[0] == "\\\\" else escape[0][:-1] + escape[0][-1].upper()


def dump_float(number: float, single: bool = False) -> str:
    text = float_text(number, single)
    return text if math.isfinite(number) else f'"{text}"'
