"""Gives a typed file's values a column's type, at every depth, if they then read back the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.options.read_options import ColumnPath, Options
from assay.connectors.files.read.blocks import Cells, Indices, rows_where
from assay.connectors.files.values import casts
from assay.connectors.files.values.arrow_parts import (
    is_bytes,
    is_list,
    is_text,
    items_of,
    leaves_of,
    plain,
)
from assay.connectors.files.values.as_json import as_cells, as_json
from assay.connectors.files.values.text_converter import Misfits, TextConverter


class ArrowConverter:
    def __init__(self, options: Options, of_text: TextConverter) -> None:
        self._options = options
        self._of_text = of_text
        self._of_json = TextConverter(options, exact=True)

    def fit(
        self, column: pa.Array, kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        column = plain(column)
        source, types = column.type, pa.types
        if source == kind and _is_sound(column):
            return column, {}
        if column.null_count == len(column):
            return pa.nulls(len(column), kind), {}
        if types.is_struct(source) and types.is_struct(kind):
            return self._struct(column, kind, path)
        if types.is_map(source) and types.is_map(kind):
            return self._map(column, kind, path)
        if is_list(source) and is_list(kind):
            return self._list(column, kind, path)
        if _goes_by_json(column, kind):
            return self._of_json.fit(as_cells(column), kind, path)
        if is_text(source) and kind not in (pa.string(), pa.binary()):
            text = casts.cast(column, pa.string(), "UTC")
            typed, _ = self._of_text.fit(Cells(text, np.ones(len(text), np.bool_)), kind, path)
        else:
            typed = casts.cast(column, kind, self._options.values.zone)
        failed = pc.and_(column.is_valid(), typed.is_null())
        return typed, _values_at(column, rows_where(failed))

    def _struct(
        self, column: pa.Array, kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        members = list(zip(column.type.names, column.flatten(), strict=True))
        children = []
        misfits: Misfits = {}
        for field in kind:
            member = _taken(members, field.name)
            given = pa.nulls(len(column)) if member is None else member
            child, inner = self.fit(given, field.type, (*path, field.name))
            children.append(child)
            _add(misfits, field.name, inner)
        known = {name.lower() for name in kind.names}
        for name, member in members:
            if name.lower() not in known:
                self._of_text.unknown = name
            if self._options.rescue_column or name.lower() in known:
                _add(misfits, name, _values_at(member, rows_where(plain(member).is_valid())))
        typed = pa.StructArray.from_arrays(children, fields=list(kind), mask=column.is_null())
        return typed, misfits

    def _list(
        self, column: pa.Array, kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        """One with an item that does not fit is rescued whole, and keeps its other items."""
        edges, items = items_of(column)
        child, inner = self.fit(items, kind.value_type, (*path, "element"))
        offsets = pa.array(edges, pa.int32())
        typed = pa.ListArray.from_arrays(offsets, child, kind, mask=column.is_null())
        return typed, _values_at(column, _rows_of(edges, inner))

    def _map(
        self, column: pa.Array, kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        """As a list, but no key can be NULL, so one that does not fit costs the whole map."""
        edges, pairs = items_of(column)
        keys, bad = self.fit(pairs.field(0), kind.key_type, (*path, "key"))
        if spoilt := _values_at(column, _rows_of(edges, bad)):
            others = [None if row in spoilt else row for row in range(len(column))]
            typed, misfits = self._map(column.take(pa.array(others, pa.int64())), kind, path)
            return typed, misfits | spoilt
        items, inner = self.fit(pairs.field(1), kind.item_type, (*path, "value"))
        offsets = pa.array(edges, pa.int32())
        typed = pa.MapArray.from_arrays(offsets, keys, items, kind, mask=column.is_null())
        return typed, _values_at(column, _rows_of(edges, inner))


def _is_sound(column: pa.Array) -> bool:
    """Parquet's reader does not check that text is UTF-8."""
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _goes_by_json(column: pa.Array, kind: pa.DataType) -> bool:
    """Anything can be text, and a struct can be a map or the reverse. Not so bytes, as Base64."""
    source = column.type
    if is_text(source) or any(map(is_bytes, leaves_of(source))) or not _is_sound(column):
        return False
    nested = pa.types.is_nested(source) and pa.types.is_nested(kind)
    return kind == pa.string() or (nested and pa.binary() not in leaves_of(kind))


def _taken(members: list[tuple[str, pa.Array]], name: str) -> pa.Array | None:
    """Takes the member of that name out of the list, or else the first in another case."""
    for form in (str, str.lower):
        for index, (own, _) in enumerate(members):
            if form(own) == form(name):
                return members.pop(index)[1]
    return None


def _add(misfits: Misfits, name: str, values: Misfits) -> None:
    for row, value in values.items():
        misfits.setdefault(row, {})[name] = value


def _rows_of(edges: Indices, items: Iterable[int]) -> Indices:
    return np.unique(np.searchsorted(edges, list(items), "right") - 1)


def _values_at(column: pa.Array, rows: Indices) -> dict[int, Any]:
    return dict(zip(rows.tolist(), as_json(column.take(rows)), strict=True)) if len(rows) else {}
