"""Parses JSON records into columns."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from assay.connectors.files import limits
from assay.connectors.files.faults import HoldError
from assay.connectors.files.formats.json.cutter import DOCUMENT, JsonCutter
from assay.connectors.files.formats.json.shape import shape_of
from assay.connectors.files.formats.json.spans import Lines
from assay.connectors.files.read.blocks import Block, Cells, Indices, Part, is_utf8, part_of_rows
from assay.connectors.files.values.json_values import cells_of, dump

_SHAPES = 6
"""How many lines of a block are tried as the shape of the others."""
_WORTH_A_SHAPE = 64
_LONGEST_EXAMPLE = 1 << 16

_Group = tuple[Indices, dict[str, Cells]]
"""Some rows: the line of each, and their columns."""


class JsonParser(JsonCutter):
    def parse(self, parts: Sequence[Part]) -> Iterator[Block]:
        if parts[0].layout == DOCUMENT:
            pairs = list(chain.from_iterable(part.data for part in parts))
            part = part_of_rows([len(each.data) for each in parts])
            yield from _blocks(parts, part, [pair[0] for pair in pairs], [p[1] for p in pairs])
            return
        data = b"".join(part.data for part in parts)
        whole = Lines(data)
        lines, starts = whole.array, whole.edges[:-1]
        part = np.searchsorted(np.cumsum([len(each.data) for each in parts]), starts, "right")
        everything = np.flatnonzero(np.diff(whole.edges) > 1)
        quick = len(data) < limits.RECORD_BYTES and is_utf8(data)
        groups, left = _by_shape(whole) if quick else ([], everything)
        line, records, raws = self._one_by_one(parts, part, lines, left)
        keys = set(chain(_keys(records), *(columns for _, columns in groups)))
        if groups and len(keys) * (len(lines) + len(records)) > limits.BLOCK_CELLS:
            groups = []
            line, records, raws = self._one_by_one(parts, part, lines, everything)
        if not groups:
            yield from _blocks(parts, part[line], records, raws)
            return
        shaped = sum(len(rows) for rows, _ in groups)
        if records:
            groups.append((line, _columns(records)))
        line = np.concatenate([rows for rows, _ in groups])
        order = np.argsort(line, kind="stable") if len(groups) > 1 else None
        line = line if order is None else line[order]
        block = Block(parts, part[line], _merged(groups, order))
        block.raw = lambda row: lines[int(line[row])].as_py()[:-1]
        if order is not None:
            place = np.argsort(order)
            block.broken = [int(place[shaped + row]) for row in _broken(records)]
            own = {int(place[shaped + row]): raw for row, raw in enumerate(raws)}
            block.raw = lambda row: own.get(row) or lines[int(line[row])].as_py()[:-1]
        yield block

    def _one_by_one(
        self, parts: Sequence[Part], part: Indices, lines: pa.Array, which: Indices
    ) -> tuple[Indices, list[Any], list[bytes]]:
        """The line, the value and the bytes of each record. A line may hold none, or several."""
        numbers, records, raws = [], [], []
        for number, line in zip(which.tolist(), lines.take(which).to_pylist(), strict=True):
            raw = line[:-1]
            try:
                values = self._decoder.records(raw)
            except HoldError as error:
                parts[part[number]].file.hold(error)
                continue
            if values is not None and raw.rstrip().endswith((b"]", b"}")):
                parts[part[number]].may_wait = False  # it is whole, whatever it holds
            if values is None or (len(values) > 1 and dict not in map(type, values)):
                values = [None]
            for value in values:
                numbers.append(number)
                records.append(value)
                raws.append(raw if len(values) == 1 else dump(value).encode())
        return np.array(numbers, np.int64), records, raws


def _by_shape(lines: Lines) -> tuple[list[_Group], Indices]:
    """The lines that share a shape with others, and the numbers of the rest."""
    groups: list[_Group] = []
    filled = np.diff(lines.edges) > 1
    left = np.flatnonzero(filled)
    lines = lines if filled.all() else lines.where(filled)
    for attempt in range(_SHAPES):
        if len(left) < _WORTH_A_SHAPE:
            break
        example = lines.array[len(left) // 2 + attempt].as_py()
        shape = shape_of(example, lines.has_escapes) if len(example) < _LONGEST_EXAMPLE else None
        if shape is None:
            continue
        mask = shape.matches(lines).to_numpy(zero_copy_only=False)
        if mask.all():
            return [*groups, (left, shape.columns(lines))], left[:0]
        if mask.any():
            groups.append((left[mask], shape.columns(lines.where(mask))))
            left, lines = left[~mask], lines.where(~mask)
    return groups, left


def _keys(records: Sequence[Any]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(r for r in records if type(r) is dict))


def _broken(records: Sequence[Any]) -> list[int]:
    return [row for row, record in enumerate(records) if type(record) is not dict]


def _columns(records: Sequence[Any]) -> dict[str, Cells]:
    objects = [record if type(record) is dict else {} for record in records]
    return {key: cells_of([each.get(key) for each in objects]) for key in _keys(objects)}


def _blocks(
    parts: Sequence[Part], part: Indices, records: list[Any], raws: list[bytes]
) -> Iterator[Block]:
    """Halves the records until a block has a bounded number of cells."""
    width = len(_keys(records))
    if width > limits.COLUMNS and part[0] == part[-1]:
        parts[part[0]].file.hold(limits.too_wide())
    elif len(records) > 1 and (width > limits.COLUMNS or width * len(records) > limits.BLOCK_CELLS):
        middle = len(records) // 2
        if part[0] != part[-1]:
            middle = int(np.searchsorted(part, max(part[middle], part[0] + 1)))
        for half in (slice(middle), slice(middle, None)):
            yield from _blocks(parts, part[half], records[half], raws[half])
    else:
        yield Block(parts, part, _columns(records), raws.__getitem__, _broken(records))


def _merged(groups: Sequence[_Group], order: Indices | None) -> dict[str, Cells | pa.Array]:
    if order is None:
        return dict(groups[0][1])
    place = np.argsort(order)
    merged: dict[str, Cells | pa.Array] = {}
    for key in dict.fromkeys(chain.from_iterable(columns for _, columns in groups)):
        splits = [
            columns.get(key) or Cells(pa.nulls(len(rows), pa.string()), np.zeros(len(rows), bool))
            for rows, columns in groups
        ]
        start = len(order) - len(groups[-1][0])  # only the last group can hold nested values
        flags = (np.zeros(len(c.text), bool) if c.packed is None else c.packed for c in splits)
        packed = np.concatenate(list(flags))[order]
        merged[key] = Cells(
            pa.concat_arrays([cells.text for cells in splits]).take(order),
            np.concatenate([np.asarray(cells.quoted) for cells in splits])[order],
            {int(place[start + row]): value for row, value in splits[-1].nested.items()},
            packed if packed.any() else None,
        )
    return merged
