"""Lets a CSV file settle how its own numbers and dates are to be read.

A value that reads only one way, such as `1,50` or `14/03/2026`, is a vote. One that reads two
ways, such as `1,234` or `03/04/2026`, follows the votes of its column, else those of the file.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.formats.csv.layout import Layout
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, Cells, File, Indices, WholeFile, rows_where
from assay.connectors.files.values import dates, numbers, scalars

Choice = frozenset[str]

_POINT = frozenset(".")
_POINT_OR_GROUP = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_SURE_POINT = r"^-?\d+\.(?:\d\d?|\d{4,})$"


@dataclass
class _Votes:
    every: Choice
    cast: set[Choice] = field(default_factory=set)
    doubtful: dict[tuple[Choice, ...], str] = field(default_factory=dict)
    """An example for each way in which the readings of a value can differ."""

    def add(self, texts: Iterable[str | None]) -> None:
        for text in texts:
            if text and len(text) < 64 and (groups := _groups(text, self.every == numbers.MARKS)):
                self.cast.add(frozenset().union(*groups))
                if len(groups) > 1:
                    self.doubtful.setdefault(groups, text)

    def unsettled(self, choice: Choice) -> list[str]:
        found = self.doubtful.items()
        return [text for groups, text in found if sum(bool(g & choice) for g in groups) != 1]


@lru_cache(maxsize=1 << 14)
def _groups(text: str, number: bool) -> tuple[Choice, ...]:
    """The choices under which the text can be read, grouped by the value that they give."""
    found: Mapping[str, Any] = (numbers if number else dates).readings(text.strip())
    by_value: dict[Any, set[str]] = {}
    for choice, value in found.items():
        by_value.setdefault(value, set()).add(choice)
    return tuple(map(frozenset, by_value.values()))


class CsvConverter:
    """Gives the columns of CSV blocks their types."""

    def __init__(
        self,
        options: Options,
        kinds: Mapping[str, pa.DataType],
        whole_file: WholeFile,
    ) -> None:
        self._options = options
        self._kinds = {name: kind for name, kind in kinds.items() if kind != pa.string()}
        self._values = {name: options.values_at((name,)) for name in self._kinds}
        self._whole_file = whole_file
        self._voting = {
            name: numbers.MARKS if scalars.is_number(kind) else dates.ORDERS
            for name, kind in kinds.items()
            if scalars.is_number(kind)
            or (scalars.is_moment(kind) and not scalars.pattern_for(kind, options.values))
        }

    def typed(self, block: Block) -> dict[str, pa.Array]:
        """NULL where a value does not fit. A file that leaves a reading open is held."""
        texts = {name: text for name, text in _texts(block).items() if name in self._kinds}
        typed = {
            name: text.cast(pa.binary())
            if self._kinds[name] == pa.binary()
            else scalars.read_plain(text, self._kinds[name], self._values[name])
            for name, text in texts.items()
        }
        odd = {
            name: rows_where(pc.and_(text.is_valid(), typed[name].is_null()))
            for name, text in texts.items()
            if text.null_count < typed[name].null_count
        }
        if odd or self._doubts_points(block):
            self._settle_files(block, texts, odd)
        if any(part.file.spellings for part in block.parts):
            for name, rows in self._pointed(texts).items():
                odd[name] = np.union1d(odd.get(name, rows), rows)
        for name, rows in odd.items():
            typed[name] = self._reread(block, name, texts[name], typed[name], rows)
        return typed

    def _doubts_points(self, block: Block) -> bool:
        resumed = any(part.file.split.detail.offset for part in block.parts)
        return resumed or self._semicolons(block) or self._options.values.decimal_mark == ","

    def _semicolons(self, block: Block) -> bool:
        """Spreadsheets separate with semicolons where the comma is the decimal mark."""
        return cast(Layout, block.parts[0].layout).dialect.sep == b";"

    def _pointed(self, texts: Mapping[str, pa.Array]) -> dict[str, Indices]:
        """The rows like `1.234`, by column."""
        found = {
            name: rows_where(pc.match_substring_regex(text, _POINT_OR_GROUP))
            for name, text in texts.items()
            if self._voting.get(name) == numbers.MARKS
        }
        return {name: rows for name, rows in found.items() if len(rows)}

    def _settle_files(
        self, block: Block, texts: Mapping[str, pa.Array], odd: Mapping[str, Indices]
    ) -> None:
        spans = _spans(block)
        wanted = {int(part) for rows in odd.values() for part in np.unique(block.part[rows])}
        files = {block.parts[part].file for part in wanted}
        for name, rows in self._pointed(texts).items() if self._doubts_points(block) else ():
            sure = pc.match_substring_regex(texts[name], _SURE_POINT)
            for file in {block.parts[part].file for part in np.unique(block.part[rows])}:
                start, end, _ = spans[file]
                if self._options.values.decimal_mark or not sure[start:end].true_count:
                    files.add(file)
        cells: dict[str, list[str | None]] = {}
        for file in files:
            if file.spellings is not None or file.held:
                continue
            start, end, parts = spans[file]
            votes = {name: _Votes(self._voting[name]) for name in self._voting}
            read_before: dict[str, str] = {}
            if file.digest and parts == file.parts and not file.split.detail.offset:
                cells = cells or {n: text.to_pylist() for n, text in texts.items() if n in votes}
                for name, column in cells.items():
                    votes[name].add(set(column[start:end]))
            else:
                read_before = self._survey(file, votes, int(block.record[start]))
            try:
                file.spellings = self._settle(votes, self._semicolons(block))
                _check_earlier(file, read_before)
            except HoldError as error:
                file.hold(error)

    def _survey(self, file: File, votes: Mapping[str, _Votes], record: int) -> dict[str, str]:
        """Counts the votes of a whole file. Gives the values like `1.234` that were read as plain
        before this record, because nothing there was spelt with a comma."""
        pointed: dict[str, str] = {}
        commas = False
        for block in self._whole_file(file):
            texts = {name: text for name, text in _texts(block).items() if name in votes}
            before = int(np.searchsorted(block.record, record))
            for name, text in texts.items():
                votes[name].add(text.unique().to_pylist())
                if votes[name].every == numbers.MARKS:
                    commas |= bool(pc.match_substring_regex(text[:before], r",|\..*\.").true_count)
            for name, rows in self._pointed(texts).items():
                if rows[0] < before:
                    pointed.setdefault(name, texts[name][int(rows[0])].as_py())
        return {} if commas or self._options.values.decimal_mark else pointed

    def _settle(self, votes: Mapping[str, _Votes], semicolons: bool) -> dict[str, Choice]:
        settled = {}
        for name, own in votes.items():
            choice = own.every.intersection(*own.cast)
            stated = self._options.values.decimal_mark
            if stated and own.every == numbers.MARKS:
                # Only a column that is spelt the other way throughout speaks against the option.
                choice = frozenset(stated) & (choice or own.every)
            elif own.unsettled(choice):
                kin = (
                    vote for each in votes.values() if each.every == own.every for vote in each.cast
                )
                wider = choice.intersection(*kin)
                plain = all(re.match(_POINT_OR_GROUP, text) for text in own.doubtful.values())
                choice = _POINT if wider == numbers.MARKS and plain and not semicolons else wider
            if unsettled := own.unsettled(choice):
                raise _ambiguous(name, self._kinds[name], unsettled[0])
            settled[name] = choice
        return settled

    def _reread(
        self, block: Block, name: str, text: pa.Array, typed: pa.Array, rows: Indices
    ) -> pa.Array:
        kind = self._kinds[name]
        choices = [(part.file.spellings or {}).get(name, _POINT) for part in block.parts]
        readers = {c: scalars.reader(kind, self._values[name], c) for c in set(choices)}
        pairs = list(zip(block.part[rows].tolist(), text.take(rows).to_pylist(), strict=True))
        keys = [(choices[part], cell) for part, cell in pairs]
        values = {key: readers[key[0]](key[1]) for key in set(keys)}
        mask = np.zeros(len(text), np.bool_)
        mask[rows] = True
        return pc.replace_with_mask(typed, mask, pa.array([values[key] for key in keys], kind))


def _texts(block: Block) -> dict[str, pa.Array]:
    return {name: cells.text for name, cells in block.columns.items() if isinstance(cells, Cells)}


def _spans(block: Block) -> dict[File, tuple[int, int, int]]:
    """Each file's first row, the row after its last, and how many of its parts are here."""
    edges = np.searchsorted(block.part, np.arange(len(block.parts) + 1)).tolist()
    spans: dict[File, tuple[int, int, int]] = {}
    for index, part in enumerate(block.parts):
        start, _, count = spans.get(part.file, (edges[index], 0, 0))
        spans[part.file] = start, edges[index + 1], count + 1
    return spans


def _check_earlier(file: File, read_before: Mapping[str, str]) -> None:
    for name, example in read_before.items():
        if file.spellings and file.spellings[name] != _POINT:
            again = ", then `assay reload` it" if file.split.detail.offset else ""
            raise HoldError(
                f"{shown(example)} in the column `{name}` was read with a decimal point, but later "
                f"records have decimal commas. Set the option `locale`, such as de-DE{again}."
            )


def _ambiguous(name: str, kind: pa.DataType, example: str) -> HoldError:
    start = f"{shown(example)} in the column `{name}` reads two ways, and the file does not show"
    if scalars.is_number(kind):
        return HoldError(
            f"{start} whether that is a decimal mark or a thousands separator. Set the option "
            "`locale`: en-US for a decimal point, de-DE for a decimal comma."
        )
    if pa.types.is_date(kind):
        option, time = "dateFormat", ""
    else:
        option, time = "timestampFormat" if kind.tz else "timestampNTZFormat", " HH:mm:ss"
    return HoldError(
        f"{start} which number is the day. Set the option `{option}`, "
        f"such as dd/MM/yyyy{time} or MM/dd/yyyy{time}."
    )
