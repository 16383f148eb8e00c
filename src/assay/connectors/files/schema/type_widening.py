"""Widens a stream's inferred types to hold the values that would otherwise be rescued."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T

from assay.connectors.contract import Split
from assay.connectors.files.faults import HoldError
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, File
from assay.connectors.files.read.reader import Reader
from assay.connectors.files.schema.columns import Columns, columns_of, struct_of
from assay.connectors.files.schema.declared import Path, exactly, is_declared
from assay.connectors.files.schema.wider_types import Size, size_of, to_hold_numbers
from assay.connectors.files.values import dates, lossless_numbers, numbers, scalars

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def widened(
    reader: Reader, splits: Sequence[Split], columns: Columns, heads: bool
) -> tuple[Columns, dict[str, HoldError]]:
    """Also gives the files that are held, whose values must not count."""
    maker, options = reader.row_maker(columns), reader.options
    wide: T.DataType = struct_of(columns)
    held = {}
    needs: dict[Path, _Need] = defaultdict(_Need)
    for each in reader.scan(splits, columns, heads=heads):
        if isinstance(each, Block):
            for row, misfits in maker.fit(each).misfits.items():
                for path, kind, value in _leaves(misfits, wide, ()):
                    needs[path].add(kind, value, options, each.file_of(row), path[0])
        elif each.held:
            held[each.split.name] = each.held
    inferred = {path: need for path, need in needs.items() if not is_declared(options, path)}
    return columns_of(_rebuilt(wide, (), inferred)), held


class _Need:
    """What the misfits of one column or field ask of its type."""

    def __init__(self) -> None:
        self._sizes: set[Size] = set()
        self._times = False

    def add(self, kind: T.DataType, value: Any, options: Options, file: File, column: str) -> None:
        if isinstance(kind, T.NumericType):
            marks = (file.spellings or {}).get(column) or frozenset(".")
            if text := _number(value, marks if options.format.values_are_text else frozenset()):
                self._sizes.add(size_of(text))
        elif kind == T.DateType() and type(value) is str and not self._times:
            read = scalars.reader(pa.timestamp("us"), exactly(options), dates.ORDERS)
            # Dates in the user's pattern would no longer be read by it.
            self._times = not options.values.date_format and read(value) is not None

    def met(self, known: T.DataType) -> T.DataType:
        if self._sizes:
            return to_hold_numbers(known, self._sizes)
        return T.TimestampNTZType() if self._times else known


def _number(value: Any, marks: frozenset[str]) -> str | None:
    """In plain spelling. Text is a number only in a format that has decimal `marks`."""
    if type(value) is bytes:
        return value.decode()
    text = value.strip()
    if not marks or re.match(lossless_numbers.CODE, text):
        return None
    found = numbers.readings(text)
    other: str | None = next(iter(found.values()), text if text in _NOT_FINITE else None)
    return next((found[mark] for mark in found if mark in marks), other)


def _leaves(value: Any, kind: T.DataType, path: Path) -> Iterator[tuple[Path, T.DataType, Any]]:
    if isinstance(kind, T.StructType) and type(value) is dict:
        for name in value.keys() & set(kind.names):
            yield from _leaves(value[name], kind[name].dataType, (*path, name))
    elif isinstance(kind, T.MapType) and type(value) is dict:
        for item in value.values():
            yield from _leaves(item, kind.valueType, (*path, "value"))
    elif isinstance(kind, T.ArrayType) and type(value) is list:
        for item in value:
            yield from _leaves(item, kind.elementType, (*path, "element"))
    elif type(value) in (str, bytes):
        yield path, kind, value


def _rebuilt(kind: T.DataType, path: Path, needs: dict[Path, _Need]) -> T.DataType:
    if isinstance(kind, T.StructType):
        fields = columns_of(kind).items()
        return struct_of({name: _rebuilt(each, (*path, name), needs) for name, each in fields})
    if isinstance(kind, T.MapType):
        return T.MapType(kind.keyType, _rebuilt(kind.valueType, (*path, "value"), needs))
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_rebuilt(kind.elementType, (*path, "element"), needs))
    return needs[path].met(kind) if path in needs else kind
