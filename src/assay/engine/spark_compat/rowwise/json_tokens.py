"""Broken JSON, a token at a time. After an error, this goes on from where Spark's parser would."""

import re
from dataclasses import dataclass
from typing import Any

from assay.engine.spark_compat.rowwise.json_text import Syntax

_BLANKS = re.compile(r"[ \t\r\n]*")
_TEXT = {
    quote: re.compile(rf"""(?:[^{quote}\\\x00-\x1f]|\\["'\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*""")
    for quote in "\"'"
}
_BAD_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{0,3})?.?|.?", re.S)
_NUMBER = re.compile(r"-?(0(?!\d)|[1-9]\d*)(\.\d+|(?!\.))([eE][-+]?\d+|(?![eE]))(?![\d])", re.A)
_BAD_NUMBER = re.compile(r"-?0(?=\d)|-?\d+(\.\d+)?[eE][-+]?.?|-?\d+\..?|-(?!I).?", re.A | re.S)
_WORD = re.compile(r"[-+]I\w*|[\w$]+|.", re.S)

NAME, SIMPLE, TEXT = "name", "simple", "text"


@dataclass
class _Open:
    closer: str
    name: str | None = None
    has_members: bool = False


class Tokens:
    """`token` is a bracket, NAME, TEXT, SIMPLE or None. Methods raise ValueError."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self.token: str | None = None
        self._text, self._syntax, self._at = text, syntax, 0
        self._open = [_Open("")]
        self._after_name: str | None = None
        self._value: Any = None
        self._in_text = False  # text is read only when it is asked for

    @property
    def name(self) -> str | None:
        return self._open[-2 if self.token in ("{", "[") else -1].name

    def until(self, closer: str) -> bool:
        return self.next() not in (closer, None)

    def next(self) -> str | None:
        if self.token == NAME:
            self.token, self._after_name = self._after_name, None
        else:
            self._advance()
        if self.token in ("{", "["):
            self._open.append(_Open("}" if self.token == "{" else "]"))
        return self.token

    def value(self) -> Any:
        """All of the value that begins at this token."""
        if self.token == "[":
            return [self.value() for _ in iter(lambda: self.until("]"), False)]
        if self.token == "{":
            return dict(self._member() for _ in iter(lambda: self.until("}"), False))
        if self.token not in (TEXT, SIMPLE):
            raise ValueError(self.token)
        self._finish_text()
        return self._value

    def skip_children(self) -> None:
        depth = int(self.token in ("{", "["))
        while depth:
            if self.next() is None:
                raise ValueError("a bracket is not closed")
            depth += (self.token in ("{", "[")) - (self.token in ("}", "]"))

    def _member(self) -> tuple[str | None, Any]:
        name = self.name
        self.next()
        return name, self.value()

    def _advance(self) -> None:
        self._finish_text()
        letter, inside = self._letter(), self._open[-1]
        if letter in "]}":
            _expect(letter, inside.closer)
            self.token = self._open.pop().closer
            return
        needs_comma, inside.has_members = inside.has_members and inside.closer, True
        if needs_comma:
            _expect(letter, ",")
            letter = self._letter()
        if inside.closer != "}":
            self.token = self._begin_value(letter)
            return
        _expect(letter, *_TEXT)
        inside.name, self.token = self._quoted(letter), NAME
        _expect(self._letter(), ":")
        self._after_name = self._begin_value(self._letter())

    def _begin_value(self, letter: str) -> str:
        if letter in "[{":
            return letter
        if letter == '"':
            self._in_text = True
            return TEXT
        if letter == "'":
            self._value = self._quoted(letter)
            return TEXT
        self._at -= 1
        number = self._take(_NUMBER)
        if not number and (bad := self._take(_BAD_NUMBER)):
            raise ValueError(bad)
        self._value = self._syntax.load(number or self._take(_WORD))
        return SIMPLE

    def _finish_text(self) -> None:
        if self._in_text:
            self._in_text = False
            self._value = self._quoted('"')

    def _quoted(self, quote: str) -> str:
        body = self._take(_TEXT[quote])
        _expect(self._take(_BAD_ESCAPE), quote)
        return str(self._syntax.load(quote + body + quote))

    def _letter(self) -> str:
        self._take(_BLANKS)
        if self._at >= len(self._text):
            raise ValueError("the text ends too soon")
        self._at += 1
        return self._text[self._at - 1]

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""


def _expect(found: str, *wanted: str) -> None:
    if found not in wanted:
        raise ValueError(found)
