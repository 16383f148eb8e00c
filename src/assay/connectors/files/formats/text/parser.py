"""Cuts text files into lines."""

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from assay.connectors.files.content import Content
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, File, Part, is_utf8, part_of_rows
from assay.connectors.files.text import Text


class TextParser:
    """A row for each line, blank ones too, as in Spark."""

    def __init__(self, options: Options, column: str) -> None:
        self._options = options
        self._column = column

    def cut(self, file: File, content: Content) -> Iterator[Part]:
        text = Text(file, content, self._options.encoding)
        if self._options.own.whole_text:
            while not text.done:
                text.extend()
            yield Part(file, None, [text.window], len(text.window))
        else:
            yield from self._lines(file, text)

    def _lines(self, file: File, text: Text) -> Iterator[Part]:
        sep = (self._options.line_sep or "").encode()
        last = text.skip_to(file.split.detail.offset)
        if not sep and last not in (b"", b"\n"):
            # The end of a line that has landed makes no blank row.
            ends = [b"\n"] if last == b"\r" else [b"\r\n", b"\n", b"\r"]
            text.take(next((len(end) for end in ends if text.window.startswith(end)), 0))
        while True:
            if sep:
                *lines, rest = text.window.split(sep)
                data = text.take(len(text.window) - len(rest))
            else:
                data = text.take(text.whole_lines())
                lines = data.splitlines()
            yield Part(file, None, lines, len(data))
            if text.done:
                break
            text.extend()
        if text.window:
            file.tail = text.offset
            yield Part(file, None, [text.window], len(text.window), True, True)

    def parse(self, parts: Sequence[Part]) -> Iterator[Block]:
        lines: list[bytes] = list(chain.from_iterable(part.data for part in parts))
        broken = []
        try:
            values = pa.array(lines, pa.binary()).cast(pa.string())
        except pa.ArrowInvalid:
            broken = [row for row, line in enumerate(lines) if not is_utf8(line)]
            values = pa.array([line.decode(errors="replace") for line in lines], pa.string())
        part = part_of_rows([len(each.data) for each in parts])
        yield Block(parts, part, {self._column: values}, lines.__getitem__, broken)
