"""Widens a stream's inferred types to hold the values that would otherwise be rescued."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import types as T

from assay.connectors.contract import Split
from assay.connectors.files.faults import HoldError
from assay.connectors.files.options.read_options import ColumnPath, Options
from assay.connectors.files.read.blocks import Block, File
from assay.connectors.files.read.reader import Reader
from assay.connectors.files.schema.columns import Columns, columns_of, struct_of
from assay.connectors.files.schema.value_types import digits_of
from assay.connectors.files.values import dates, lossless_numbers, numbers, scalars
from assay.logical.type_widening import widens

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_DOUBLE, _FLOAT = T.DoubleType(), T.FloatType()
_WHOLE: dict[T.DataType, pa.DataType] = {
    T.ByteType(): pa.int8(),
    T.ShortType(): pa.int16(),
    T.IntegerType(): pa.int32(),
    T.LongType(): pa.int64(),
}
_PRECISION = 38


class Size(NamedTuple):
    """What a number asks of a type."""

    whole: int
    scale: int
    double: bool
    """A double holds it."""
    integer: T.DataType | None
    """The narrowest integer type that holds it, if it is spelt as an integer."""


def widened(
    reader: Reader, splits: Sequence[Split], columns: Columns, heads: bool
) -> tuple[Columns, dict[str, HoldError]]:
    """Also gives the files that are held, whose values must not count."""
    builder, options = reader.batch_builder(columns), reader.options
    wide: T.DataType = struct_of(columns)
    held = {}
    needs: dict[ColumnPath, _Need] = defaultdict(_Need)
    for each in reader.scan(splits, columns, heads=heads):
        if isinstance(each, Block):
            for row, misfits in builder.fit(each).misfits.items():
                for path, kind, value in _leaves(misfits, wide, ()):
                    needs[path].add(kind, value, options, each.file_of(row), path[0])
        elif each.held:
            held[each.split.name] = each.held
    inferred = {path: need for path, need in needs.items() if not options.declares(path)}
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
                self._sizes.add(_size_of(text))
        elif kind == T.DateType() and type(value) is str and not self._times:
            read = scalars.reader(pa.timestamp("us"), options.exact_values, dates.ORDERS)
            # Dates in the user's pattern would no longer be read by it.
            self._times = not options.values.date_format and read(value) is not None

    def met(self, known: T.DataType) -> T.DataType:
        if self._sizes:
            return _to_hold_numbers(known, self._sizes)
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


def _leaves(
    value: Any, kind: T.DataType, path: ColumnPath
) -> Iterator[tuple[ColumnPath, T.DataType, Any]]:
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


def _rebuilt(kind: T.DataType, path: ColumnPath, needs: dict[ColumnPath, _Need]) -> T.DataType:
    if isinstance(kind, T.StructType):
        fields = columns_of(kind).items()
        return struct_of({name: _rebuilt(each, (*path, name), needs) for name, each in fields})
    if isinstance(kind, T.MapType):
        return T.MapType(kind.keyType, _rebuilt(kind.valueType, (*path, "value"), needs))
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_rebuilt(kind.elementType, (*path, "element"), needs))
    return needs[path].met(kind) if path in needs else kind


def _size_of(text: str) -> Size:
    """Of a number in plain spelling."""
    value = Decimal(text)
    if not value.is_finite():
        return Size(_PRECISION + 1, 0, double=True, integer=None)
    integers = (
        kind for kind, arrow in _WHOLE.items() if lossless_numbers.number(value, arrow) is not None
    )
    return Size(
        whole=value.adjusted() + 1,
        scale=-int(value.as_tuple().exponent),
        double=lossless_numbers.spelt(text, pa.float64()) is not None,
        integer=next(integers, None) if text.lstrip("-").isdigit() else None,
    )


def _to_hold_numbers(known: T.DataType, sizes: Collection[Size]) -> T.DataType:
    """The narrowest type that holds these too. Those that none can hold are left out."""
    doubles = {size for size in sizes if size.double}
    if known in (_FLOAT, _DOUBLE):
        return _DOUBLE if doubles else known
    whole, scale = digits_of(known)
    decimals = {one for one in sizes if max(one.whole, whole) + max(one.scale, scale) <= _PRECISION}
    usable = decimals | doubles if widens(known, _DOUBLE) else decimals
    integers = [size.integer for size in usable if size.integer]
    if known in _WHOLE and len(integers) == len(usable):
        return max([known, *integers], key=list(_WHOLE).index)
    if widens(known, _DOUBLE) and usable == doubles:
        return _DOUBLE
    whole = max([whole, *(size.whole for size in decimals)])
    scale = max([scale, *(size.scale for size in decimals if whole + size.scale <= _PRECISION)])
    return T.DecimalType(whole + scale, scale)
