"""Cuts CSV files into parts of whole records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql.types import StructField

from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.faults import HoldError
from assay.connectors.files.formats.csv.annotations import total_row, units_row
from assay.connectors.files.formats.csv.layout import SEPARATORS, Layout, LayoutFinder
from assay.connectors.files.formats.csv.options import CsvOptions
from assay.connectors.files.formats.csv.stray_quotes import refuse_swallowed_records
from assay.connectors.files.formats.csv.syntax import Dialect, dialect
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import File, Part
from assay.connectors.files.text import Text

_LINE_END = re.compile(rb"[\r\n]")
_FILLED = re.compile(rb"[^\s,;|]")


class CsvCutter:
    def __init__(self, options: Options, columns: Sequence[StructField]) -> None:
        self._options = options
        self._csv: CsvOptions = options.own
        self._columns = columns
        self._finders: dict[tuple[str, ...], LayoutFinder] = {}
        self._totals: dict[int, bytes | None] = {}
        self._comment = (self._csv.comment or "").encode()

    def cut(self, file: File, content: Content) -> Iterator[Part]:
        text = Text(file, content, self._options.encoding)
        found = self._layout(file, text)
        if found:
            layout, start = found
            self._check_quotes(layout, [layout.header or b""])
            if layout.header and (units := units_row(text.window, start, layout.dialect)):
                layout = replace(layout, units=units)
            text.skip_to(max(text.offset + start, file.split.detail.offset))
            yield from self._parts(file, text, layout)
            if not file.parts and layout.header:
                file.columns = dict.fromkeys(layout.names[: layout.named], pa.null())
        else:
            file.tail, file.tail_parsed = 0, False

    def total_of(self, file: File, syntax: Dialect) -> bytes | None:
        if file.index not in self._totals:
            try:
                self._totals[file.index] = total_row(lambda: self._all_records(file), syntax)
            except HoldError as error:
                file.hold(error)
                self._totals[file.index] = None
        return self._totals[file.index]

    def _all_records(self, file: File) -> Iterator[bytes]:
        """Reads the file again, with the records that have landed."""
        split = replace(file.split, detail=replace(file.split.detail, offset=0))
        with Content(file.path, split.size) as content:
            for part in self.cut(File(file.index, split, file.path, file.folders), content):
                yield from part.data

    def _layout(self, file: File, text: Text) -> tuple[Layout, int] | None:
        """None if the file has not got beyond its header yet."""
        folders = tuple(key.lower() for key in file.folders)
        if folders not in self._finders:
            columns = [column for column in self._columns if column.name.lower() not in folders]
            self._finders[folders] = LayoutFinder(self._options, columns)
        size = limits.HEAD_BYTES
        while True:
            while not text.done and not _FILLED.search(text.window):
                text.take(text.whole_lines())
                text.extend()
            ends = (text.window.find(sign, size) for sign in (b"\n", b"\r"))
            end = min((place + 1 for place in ends if place >= 0), default=0)
            if not end and not text.done:
                self._extend(text)
                continue
            head = text.window[: end + 1] if end else text.window
            unfinished = not end and not _LINE_END.search(head)
            try:
                found = self._finders[folders].find(head)
            except HoldError:
                if not (unfinished and file.split.detail.fresh and len(head) < limits.HEAD_BYTES):
                    raise
                file.waiting = True
                return None
            if found and unfinished and found[0].header and file.split.detail.fresh:
                return None
            if not end or (found and found[1] < len(head) - 1):
                return found
            size = 4 * len(head)

    def _parts(self, file: File, text: Text, layout: Layout) -> Iterator[Part]:
        settled = self._csv.escape is not None
        while True:
            size = len(text.window) if text.done else text.whole_lines()
            data = text.window[:size]
            if not settled and (better := _escaping(layout.dialect, data)):
                layout, settled = replace(layout, dialect=better), True
            records = self._records(layout.dialect, data)
            is_open = bool(records) and layout.dialect.is_open(records[-1])
            unended = bool(data) and not data.endswith((b"\n", b"\r"))
            rest = records.pop() if is_open or unended else b""
            if layout.dialect.quote in data:
                self._check_quotes(layout, records)
            text.take(size - len(rest))
            yield from _slices(file, layout, records, size - len(rest))
            if text.done:
                break
            self._extend(text)
            while (
                is_open and not text.done and layout.dialect.quote not in text.window[len(rest) :]
            ):
                self._extend(text)  # nothing can close the field yet
        if rest:
            file.tail, file.tail_parsed = text.offset, not is_open
            last = _after_open_quote(layout, rest) if is_open else [rest]
            if not is_open:
                self._check_quotes(layout, last)
            yield Part(file, layout, last, len(rest), True, unended and len(last) == 1)

    def _check_quotes(self, layout: Layout, records: Sequence[bytes]) -> None:
        if self._csv.multi_line is None:
            refuse_swallowed_records(layout, records)

    def _extend(self, text: Text) -> None:
        """The window holds the start of one record. Matching it costs memory for each field."""
        if len(text.window) > limits.RECORD_VALUES:
            csv = self._csv
            signs = {*SEPARATORS, b"\\", (csv.sep or ",").encode(), (csv.quote or '"').encode()}
            if sum(map(text.window.count, signs)) > limits.RECORD_VALUES:
                raise limits.record_too_big()
        text.extend()

    def _records(self, syntax: Dialect, data: bytes) -> list[bytes]:
        records = syntax.records(data)
        if len(data) > limits.RECORD_BYTES and max(map(len, records)) > limits.RECORD_BYTES:
            raise limits.record_too_big()
        return records


def _slices(file: File, layout: Layout, records: list[bytes], size: int) -> Iterator[Part]:
    step = max(1, limits.BLOCK_CELLS // len(layout.names))
    for start in range(0, len(records), step):
        some = records[start : start + step]
        cells = len(some) * len(layout.names)
        yield Part(file, layout, some, max(size * len(some) // len(records), cells))


def _escaping(doubled: Dialect, data: bytes) -> Dialect | None:
    """The dialect, if the data shows whether a backslash escapes a quote, as Spark writes it."""
    if not doubled.quote or b"\\" not in data or b"\\" + doubled.quote not in data:
        return None
    escaped = dialect(doubled.sep, doubled.quote, b"\\", doubled.multi_line)
    faults = [_quoting_faults(each, data) for each in (doubled, escaped)]
    return None if faults[0] == faults[1] else doubled if faults[0] < faults[1] else escaped


def _quoting_faults(syntax: Dialect, data: bytes) -> int:
    return sum(syntax.stray_quotes(record) for record in syntax.records(data))


def _after_open_quote(layout: Layout, rest: bytes) -> list[bytes]:
    """The records of a file's end, in whose first line a quote opens and is never closed."""
    lines = rest.splitlines()
    later = [line for line in lines[1:] if line.strip()]
    whole = sum(len(layout.dialect.fields(line) or ()) >= layout.named for line in later)
    # Lines that are records in their own right show that the quote was a stray one.
    return lines if whole and 2 * whole >= len(later) else [rest.rstrip(b"\r\n")]
