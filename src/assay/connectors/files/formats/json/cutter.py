"""Cuts JSON files into parts: by line, or by value where a record spans lines."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.faults import CorruptFileError
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import File, Part
from assay.connectors.files.text import Text
from assay.connectors.files.values.json_values import (
    Decoder,
    check_size,
    check_values,
    skip_between,
)

LINES, DOCUMENT = "lines", "document"

_OBJECT = re.compile(rb"\{.*\}")
_NEXT_LINE = re.compile(rb"\}[ \t]*[\r\n]+\{")
_FIRST_LINE = re.compile(rb"\s*([^\r\n]*)")
_OPENS = re.compile(rb"""\[\s*(?:[{\]]|$)|\{\s*(?:["'}]|$)|/[/*]""")


class JsonCutter:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._decoder = Decoder(options.own.syntax)

    def cut(self, file: File, content: Content) -> Iterator[Part]:
        text = Text(file, content, self._options.encoding, utf8_if_unsure=True)
        while not text.done and (not text.window or text.window.isspace()):
            text.take(len(text.window))
            text.extend()
        by_line = self._options.own.multi_line is False or self._is_lines(text)
        text.skip_to(file.split.detail.offset)
        yield from _lines(file, text) if by_line else _Document(file, text, self._decoder).parts()

    def _is_lines(self, text: Text) -> bool:
        """A document must not be read as lines, so after a broken first line others must parse."""
        found = next(_FIRST_LINE.finditer(text.window, 0, limits.HEAD_BYTES))
        first = found[1].rstrip()
        if found.end() == limits.HEAD_BYTES:
            return not _OPENS.match(first) or _NEXT_LINE.search(text.window) is not None
        is_flat = first.startswith(b"{") and first.endswith(b"}") and first.count(b"{") == 1
        if is_flat or self._decoder.records(first):
            return True
        head = text.window[found.start(1) : limits.HEAD_BYTES]
        later = [line.rstrip() for line in head.splitlines()[1:40] if line.strip()]
        whole = sum(1 for line in later if _OBJECT.fullmatch(line) and self._decoder.records(line))
        mostly_whole = whole > 0 and 2 * whole >= len(later)
        if not _OPENS.match(head):
            return mostly_whole or not any(line in (b"{", b"[") for line in later[:5])
        if self._spans_lines(head):
            return False
        if first.startswith(b"["):
            return mostly_whole and whole > 1
        each_opens = all(line[:2] == b'{"' and line[-1:] != b"," for line in later)
        return mostly_whole or (each_opens and first != b"{")

    def _spans_lines(self, head: bytes) -> bool:
        """Whether the first value is valid JSON of several lines."""
        start = self._decoder.standard(head.decode(errors="replace")).lstrip()
        try:
            _, end = self._decoder.value_at(start, 0)
        except (ValueError, RecursionError):
            return False
        return len(start[:end].splitlines()) > 1


def _lines(file: File, text: Text) -> Iterator[Part]:
    while True:
        if data := text.take(text.whole_lines()):
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield Part(file, LINES, data, len(data))
        if text.done:
            break
        text.extend()
    if text.window:
        file.tail = text.offset
        yield Part(file, LINES, text.window + b"\n", len(text.window), True, True)


class _Document:
    """Values one after another, or in arrays, which are streamed element by element."""

    def __init__(self, file: File, text: Text, decoder: Decoder) -> None:
        self._file = file
        self._text = text
        self._decoder = decoder
        self._utf8 = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._window = ""
        self._position = 0
        self._lines_before = 0

    def parts(self) -> Iterator[Part]:
        records: list[tuple[Any, bytes]] = []
        size, in_array = 0, False
        while sign := self._next_sign():
            if sign == ("]" if in_array else "["):
                in_array = not in_array
                self._position += 1
                continue
            records.append(self._record())
            size += len(records[-1][1])
            if size >= limits.CHUNK_BYTES // 4:
                yield Part(self._file, DOCUMENT, records, 4 * size)
                records, size = [], 0
        if in_array:
            raise self._damaged("the array is never closed", len(self._window))
        yield Part(self._file, DOCUMENT, records, 4 * size)

    def _next_sign(self) -> str:
        while True:
            self._position = skip_between(self._window, self._position)
            sign = self._window[self._position : self._position + 1]
            if sign == "/" and self._standardise():
                continue
            if (sign and sign != "/") or not self._extend():
                return sign

    def _record(self) -> tuple[Any, bytes]:
        while True:
            try:
                value, end = self._decoder.value_at(self._window, self._position)
                if end < len(self._window) or not self._extend():
                    break
            except RecursionError:
                raise limits.too_deep() from None
            except ValueError as error:
                place = getattr(error, "pos", self._position)
                reason = getattr(error, "msg", f"{error} is not allowed")
                cut = place > len(self._window) - 16 or reason.startswith("Unterminated")
                if not (
                    (cut and self._extend()) or self._standardise() or self._extend_line(place)
                ):
                    raise self._damaged(reason.lower().removesuffix(" at"), place) from None
        spelt, self._position = self._window[self._position : end], end
        raw = spelt.encode(errors="surrogateescape")
        check_size(raw)
        try:
            spelt.encode()
            check_values([value], raw)
        except ValueError:
            value = None
        return value, raw

    def _extend(self) -> bool:
        text = self._text
        if text.done and not text.window:
            return False
        rest = self._window[self._position :]
        if len(rest) > limits.RECORD_BYTES or rest.count(",") > limits.RECORD_VALUES:
            raise limits.record_too_big()
        self._lines_before += self._window.count("\n", 0, self._position)
        chunks, size = [rest], 0
        while size <= min(len(rest), limits.RECORD_BYTES - len(rest)):
            if not text.window:
                text.extend()
            chunks.append(self._utf8.decode(text.take(len(text.window)), text.done))
            size += len(chunks[-1])
            if text.done:
                break
        self._window, self._position = "".join(chunks), 0
        return True

    def _extend_line(self, place: int) -> bool:
        """A string or a comment that the window cuts can be rewritten only once it is whole."""
        return self._window[place : place + 1] in ("'", "/") and self._extend()

    def _standardise(self) -> bool:
        rest = self._window[self._position :]
        # A last line that is not whole may end inside a comment.
        cut = len(rest) if self._text.done else rest.rfind("\n") + 1 or len(rest)
        standard = self._decoder.standard(rest[:cut]) + rest[cut:]
        self._window = self._window[: self._position] + standard
        return standard != rest

    def _damaged(self, reason: str, place: int) -> CorruptFileError:
        line = self._lines_before + self._window.count("\n", 0, place) + 1
        return CorruptFileError(
            f"It is a JSON document that is cut short or broken at line {line}: {reason}. "
            "Fix it, or set the option `multiLine` to false if each line is meant as a record."
        )
