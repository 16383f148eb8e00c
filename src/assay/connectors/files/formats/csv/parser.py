"""Parses CSV records into columns of text."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from assay.connectors.files import limits
from assay.connectors.files.formats.csv.annotations import TOTAL
from assay.connectors.files.formats.csv.cutter import CsvCutter
from assay.connectors.files.formats.csv.layout import Layout
from assay.connectors.files.formats.csv.syntax import for_re2
from assay.connectors.files.read.blocks import (
    Block,
    Cells,
    Indices,
    Part,
    is_utf8,
    part_of_rows,
    rows_where,
)

_BROKEN = b"\0"
_FENCE = "```"
_REGULAR_WIDTH = 500
"""RE2 is no longer quick with the pattern for a wider record."""


class CsvParser(CsvCutter):
    """Arrow parses the regular records. The few others are split one by one."""

    def parse(self, parts: Sequence[Part]) -> Iterator[Block]:
        layout = cast(Layout, parts[0].layout)
        records: list[bytes] = list(chain.from_iterable(part.data for part in parts))
        part = part_of_rows([len(each.data) for each in parts])
        lines = pa.array(records, pa.binary())
        skipped = self._skipped(layout, lines)
        if skipped.true_count:
            kept = np.flatnonzero(~skipped.to_numpy(zero_copy_only=False))
            lines, part = lines.take(kept), part[kept]
        if not len(lines):
            return
        # As in Spark, `""` is NULL only while the empty string is what `nullValue` means.
        keeps_empty = bool(self._csv.null_value or self._csv.empty_value)
        raw = lines
        block = Block(parts, part, {}, lambda row: raw[row].as_py())
        if not self._options.mode and len(layout.names) > 1:
            lines = self._without_annotations(layout, block, lines)
        regular, columns = _parse_regular(layout, lines, keeps_empty)
        if len(regular) < len(lines):
            others = np.setdiff1d(np.arange(len(lines)), regular, assume_unique=True)
            split = _parse_others(
                layout, block, others, lines.take(others).to_pylist(), keeps_empty
            )
            order = np.argsort(np.concatenate([regular, others]))
            columns = [
                pa.concat_arrays(pair).take(order) for pair in zip(columns, split, strict=True)
            ]
        for position, (name, column) in enumerate(zip(layout.names, columns, strict=True)):
            if position < layout.named or column.null_count < len(column):
                block.columns[name] = Cells(self._cleaned(layout, column))
        yield block

    def _skipped(self, layout: Layout, lines: pa.Array) -> pa.Array:
        """Blank rows, comments, and the header where files were joined end to end."""
        syntax = layout.dialect
        sep, quote, comment = map(for_re2, (syntax.sep, syntax.quote, self._comment))
        blank = rf"^(?:[ \t\x1a]|{sep}|{quote}{quote})*$" if quote else rf"^(?:[ \t\x1a]|{sep})*$"
        skipped = pc.match_substring_regex(lines, f"{blank}|^{comment}" if comment else blank)
        if layout.header and len(layout.names) > 1:
            headers = pa.array([layout.header, b"\xef\xbb\xbf" + layout.header], pa.binary())
            for header in headers:
                skipped = pc.or_(skipped, pc.equal(lines, header))
        return skipped

    def _without_annotations(self, layout: Layout, block: Block, lines: pa.Array) -> pa.Array:
        """Units, a total and Markdown's closing fence are no records, so they count as broken."""
        found = np.zeros(len(lines), bool)
        if layout.units:
            found[rows_where(pc.equal(lines, layout.units))] = True
        for row in rows_where(pc.match_substring_regex(lines, f"{TOTAL}|^{_FENCE}$")).tolist():
            line = lines[row].as_py()
            is_fence = line == _FENCE.encode()
            found[row] = is_fence or line == self.total_of(block.file_of(row), layout.dialect)
        return pc.if_else(found, _BROKEN, lines) if found.any() else lines

    def _cleaned(self, layout: Layout, column: pa.Array) -> pa.Array:
        csv = self._csv
        if csv.empty_value:
            column = pc.if_else(pc.equal(column, ""), csv.empty_value, column)
        trim_left = layout.spaced if csv.trim_left is None else csv.trim_left
        if trim_left:
            column = pc.ascii_ltrim_whitespace(column)
        if csv.trim_right:
            column = pc.ascii_rtrim_whitespace(column)
        if trim_left or csv.trim_right:
            column = pc.if_else(pc.equal(column, ""), None, column)
        if csv.null_value:
            column = pc.if_else(pc.equal(column, csv.null_value), None, column)
        return column


def _parse_regular(
    layout: Layout, lines: pa.Array, keeps_empty: bool
) -> tuple[Indices, list[pa.Array]]:
    """Which records are regular, and their columns."""
    syntax, width = layout.dialect, len(layout.names)
    nothing = np.empty(0, np.int64), [pa.array([], pa.string())] * width
    if len(syntax.sep) > 1 or width > _REGULAR_WIDTH:
        return nothing
    matches = pc.match_substring_regex(lines, syntax.regular(width))
    if not is_utf8(lines.buffers()[2].to_pybytes()):
        matches = pc.and_(matches, pa.array(map(is_utf8, lines.to_pylist()), pa.bool_()))
    if not matches.true_count:
        return nothing
    # Each record starts a line of its own, so that Arrow takes no first bytes for a BOM.
    data = pc.binary_join_element_wise(b"", lines.filter(matches), b"\n")
    size = pc.sum(pc.binary_length(data)).as_py()
    names = [str(position) for position in range(width)]
    # Unlike read_csv, this sets no signal handler, which takes a walk of the heap on Python 3.10.
    table = arrow_csv.open_csv(
        pa.BufferReader(data.buffers()[2][:size]),
        arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=size + 1),
        arrow_csv.ParseOptions(
            delimiter=syntax.sep.decode(),
            quote_char=syntax.quote.decode() or False,
            newlines_in_values=True,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=not keeps_empty,
            check_utf8=False,
        ),
    ).read_all()
    rows = np.flatnonzero(matches.to_numpy(zero_copy_only=False))
    return rows, [column.combine_chunks() for column in table.columns]


def _parse_others(
    layout: Layout, block: Block, rows: Indices, records: list[bytes], keeps_empty: bool
) -> list[pa.Array]:
    syntax, width = layout.dialect, len(layout.names)
    broken, ragged, table = [], [], []
    for row, record in zip(rows.tolist(), records, strict=True):
        if record.count(syntax.sep) > limits.RECORD_VALUES:
            block.file_of(row).hold(limits.record_too_big())
            record = _BROKEN
        fields = syntax.fields(record) if is_utf8(record) and b"\0" not in record else None
        if fields is None:
            broken.append(row)
        elif len(fields) > limits.COLUMNS:
            block.file_of(row).hold(limits.too_wide())
        elif not layout.named <= len(fields) <= width:
            ragged.append(row)
            beyond = enumerate(fields[width:], width)
            if extra := {f"_c{i}": field.decode() for i, field in beyond if field.strip()}:
                block.extra[row] = extra
        empty = syntax.quoted_empty(record) if keeps_empty else ()
        cells = [f if f or i in empty else None for i, f in enumerate((fields or [])[:width])]
        table.append(cells + [None] * (width - len(cells)))
    block.broken, block.ragged = broken, ragged
    return [pa.array(column, pa.string()) for column in zip(*table, strict=True)]
