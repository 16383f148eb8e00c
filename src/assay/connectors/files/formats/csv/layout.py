"""Works out a CSV file's separator, and which of its first rows is the header."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from pyspark.sql.types import StructField

from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.formats.csv.header import by_position, loose, name_fields
from assay.connectors.files.formats.csv.options import CsvOptions
from assay.connectors.files.formats.csv.syntax import Dialect, dialect
from assay.connectors.files.formats.csv.titles import (
    Row,
    are_titles,
    below_titles,
    first_rows,
    usual_width,
)
from assay.connectors.files.options.read_options import Options

SEPARATORS = (b",", b";", b"\t", b"|")
_RARE = (b"\x01", b"\x1f", b"~", b"^", b":")
"""Separators that are taken only where they split the header into known names."""
_SINGLE_QUOTED = re.compile(rb"'[^'\r\n]*'(?:[,;\t|]'[^'\r\n]*')+[\r\n]")
_EXCEL_SEP = re.compile(rb'"?sep=(.)"?[ \t,;]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")

_Readings = dict[Dialect, list[Row]]
"""The first rows of a file, as each dialect would have them."""


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]
    """The column of each field."""
    named: int
    """The fields after this many have no name in the header, and count only if they are filled."""
    header: bytes | None = None
    spaced: bool = False
    """The header has a space after each separator, so such spaces are not part of the values."""
    units: bytes | None = None
    """A row of units below the header."""


class LayoutFinder:
    def __init__(self, options: Options, columns: Sequence[StructField]) -> None:
        self._options = options
        self._csv: CsvOptions = options.own
        usual = options.reader == "read_files" or (options.auto_loader and options.schema is None)
        self._columns = columns
        self._known = {loose(column.name) for column in columns}
        self._expects_header = usual if self._csv.header is None else self._csv.header
        self._by_first_line: dict[bytes, Layout] = {}
        self._sniffed: dict[bytes, bytes] = {}

    def find(self, head: bytes) -> tuple[Layout, int] | None:
        """The layout, and where the records start. None if the head holds no row."""
        line_end = _LINE_END.search(head)
        if line_end and (layout := self._by_first_line.get(head[: line_end.start()])):
            return layout, line_end.end()
        start, stated = self._preamble(head)
        usual = [stated] if stated else [s for s in SEPARATORS if s == b"," or s in head]
        rows = self._readings(head, start, usual)
        if not all(rows.values()):
            return None
        found = self._by_names(rows)
        if not (found or stated):
            found = self._by_names(self._readings(head, start, [s for s in _RARE if s in head]))
        syntax, header = found or self._by_shape(rows, head[start:])
        if not header:
            return self._headerless(syntax, rows[syntax]), start
        layout = self._layout(syntax, header)
        if found and line_end and header.end == line_end.end():
            self._by_first_line[header.raw] = layout
        return layout, header.end

    def _preamble(self, head: bytes) -> tuple[int, bytes | None]:
        """Where the rows start, and the separator if the user or the file states one."""
        start, sep = 0, self._csv.sep.encode() if self._csv.sep else None
        if stated := _EXCEL_SEP.match(head):
            start, sep = stated.end(), sep or stated[1]
        if skip := self._csv.skip_rows:
            last = next(islice(_LINE_END.finditer(head), skip - 1, None), None)
            start = max(start, last.end() if last else len(head))
        return start, sep

    def _readings(self, head: bytes, start: int, separators: Sequence[bytes]) -> _Readings:
        csv = self._csv
        quote = csv.quote
        if quote is None:
            quote = "'" if _SINGLE_QUOTED.match(head, start) else '"'
        escape, multi_line = (csv.escape or "").encode(), csv.multi_line is not False
        each = (dialect(sep, quote.encode(), escape, multi_line) for sep in separators)
        return {syntax: first_rows(head, start, syntax, csv.comment) for syntax in each}

    def _layout(self, syntax: Dialect, header: Row) -> Layout:
        cells, known = header.cells, {column.name for column in self._columns}
        names = name_fields(cells, self._columns, self._options)
        named = max(i + 1 for i, cell in enumerate(cells) if cell.strip() or names[i] in known)
        spaced = 0 < header.raw.count(syntax.sep) == header.raw.count(syntax.sep + b" ")
        return Layout(syntax, tuple(names), named, header.raw, spaced)

    def _headerless(self, syntax: Dialect, rows: Sequence[Row]) -> Layout:
        if self._options.schema is not None:
            names = by_position(len(self._columns), self._columns)
        else:
            numbered = sum(column.name.startswith("_c") for column in self._columns)
            names = by_position(max(len(rows[0].cells), numbered), ())
        return Layout(syntax, tuple(names), len(names))

    def _by_names(self, readings: _Readings) -> tuple[Dialect, Row] | None:
        """The row that names the most columns, with only titles above it."""
        if self._csv.header is False or not self._known:
            return None
        # Where no header is expected, only a first row that names every column is one.
        best, found = 0 if self._expects_header else len(self._known) - 1, None
        may_skip = self._expects_header and self._csv.skip_rows is None
        for syntax, rows in readings.items():
            for position, row in enumerate(rows if may_skip else rows[:1]):
                count = len(self._known.intersection(map(loose, row.cells)))
                # A lone match further down is more likely a value that is spelt like a column.
                enough = not position or count >= min(2, len(self._known))
                if count > best and enough and are_titles(rows[:position], row):
                    best, found = count, (syntax, row)
                if best == len(self._known):
                    return found
        return found

    def _by_shape(self, readings: _Readings, head: bytes) -> tuple[Dialect, Row | None]:
        syntax = self._separator(readings, head)
        rows = readings[syntax]
        if not self._expects_header:
            return syntax, None
        return syntax, rows[0] if self._csv.skip_rows is not None else below_titles(rows)

    def _separator(self, readings: _Readings, head: bytes) -> Dialect:
        widths = {syntax: usual_width(rows) for syntax, rows in readings.items()}
        splitting = [syntax for syntax, width in widths.items() if width > 1]
        if self._options.schema is not None:
            fitting = [syntax for syntax in readings if widths[syntax] == len(self._columns)]
            splitting = fitting[:1] or splitting
            if len(self._columns) == 1:
                splitting = []
        elif self._expects_header:
            # Names hold no decimal commas and no lists, so they show the separator best.
            splitting = [
                s for s in splitting if len(_first_of_table(readings[s]).cells) > 1
            ] or splitting
        if len(splitting) < 2:
            return (splitting or list(readings))[0]
        first = readings[splitting[0]][0].raw
        if first not in self._sniffed:
            self._sniffed[first] = _sniff(head)
        for syntax in splitting:
            if syntax.sep == self._sniffed[first]:
                return syntax
        either = " or ".join(shown(syntax.sep.decode()) for syntax in splitting)
        raise HoldError(f"Its separator could be {either}. Set the option `sep`.")


def _first_of_table(rows: Sequence[Row]) -> Row:
    """The row after a title that a blank row sets off; else the first."""
    after = [below for above, below in pairwise(rows[:6]) if above.blank_after]
    return after[0] if len(after) == 1 else rows[0]


def _sniff(head: bytes) -> bytes:
    """The separator that DuckDB finds; empty if it finds none."""
    import duckdb

    settings: dict[str, str | bool | int | float | list[str]] = {"threads": 1}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=settings) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("\n".join(head.decode(errors="replace").splitlines()), "utf-8")
        try:
            found = database.execute("SELECT Delimiter FROM sniff_csv(?)", [str(sample)]).fetchall()
        except duckdb.Error:
            return b""
    return str(found[0][0]).encode()
