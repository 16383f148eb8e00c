"""JSON as Spark's parser reads and prints it, for SQL functions and for the file reader."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from assay.engine.spark_compat.rowwise.numbers import float_text

_WORD = r"[\w$@#*+.-]"
_TOKEN = re.compile(
    r"""(?P<text>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')"""
    r"""|(?P<comment>/\*.*?\*/|//[^\r\n]*)|(?P<unclosed>["'].*|/\*.*)"""
    rf"|(?<!{_WORD})(?:(?P<name>{_WORD}+(?=\s*:))|(?P<number>(?:-?0\d|[-+]I){_WORD}*))",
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
            if (standard := self.standard(text)) == text:
                raise
        return self._first_value(standard)

    def standard(self, text: str) -> str:
        """The text with whatever this syntax allows rewritten as standard JSON."""
        optional = self.comments or self.unquoted_names or self.leading_zeros or self.any_escape
        if optional or any(sign in text for sign in ("'", *_INFINITIES)):
            return _TOKEN.sub(self._standard_token, text)
        return text

    def decoder(
        self, pairs: Callable[[list[tuple[str, Any]]], Any], number: Callable[[str], Any] | None
    ) -> json.JSONDecoder:
        """For standard JSON. `pairs` makes each object, and `number` each number if it is given."""
        return json.JSONDecoder(
            object_pairs_hook=pairs,
            parse_int=number,
            parse_float=number or (_exact if self.exact else float),
            parse_constant=(number or float) if self.non_numeric_numbers else _no_number,
            strict=not self.control_characters,
        )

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
        return self.decoder(_object, None)

    def _standard_token(self, found: re.Match[str]) -> str:
        token, kind = found[0], found.lastgroup
        if kind == "text" and (token[0] == '"' or self.single_quotes):
            body = token[1:-1]
            is_plain = "\\" not in body and '"' not in body
            return '"' + (body if is_plain else re.sub(r'(?s)\\.|"', self._escape, body)) + '"'
        if kind == "comment" and self.comments:
            return " "
        if kind == "name" and self.unquoted_names and "." not in token:
            return f'"{token}"'
        if kind == "number":
            short = re.sub(r"^(-?)0+(?=\d)", r"\1", token) if self.leading_zeros else token
            return _INFINITIES.get(token, short)
        return token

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
