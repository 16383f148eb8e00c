"""Converts JSON values and text to a column's type. A misfit is a value that does not fit it."""

from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.options.read_options import ColumnPath, Options, ValueOptions
from assay.connectors.files.read.blocks import Cells, rows_where
from assay.connectors.files.values import scalars
from assay.connectors.files.values.json_values import Shadowed, cells_of, dump, unpacked, values_at

Misfits = dict[int, Any]
"""By row, the value that did not fit; of a nested value, only the parts that did not."""


class TextConverter:
    def __init__(self, options: Options, *, exact: bool = False) -> None:
        """With `exact`, even a declared type takes only what reads back the same."""
        self._options = options
        self._exact = exact
        inferred = options.schema is None and not options.rescue_column
        self.any_case = inferred or not (
            options.case_sensitive and options.format.is_case_sensitive
        )
        self.unknown: str | None = None
        """A nested field that was met and that the schema lacks."""

    def fit(self, cells: Cells, kind: pa.DataType, path: ColumnPath) -> tuple[pa.Array, Misfits]:
        text = cells.text
        if kind == pa.string():
            if cells.nested:
                dumped = [cells.nested.get(row) for row in range(len(text))]
                text = pc.coalesce(
                    text, pa.array([v if v is None else dump(v) for v in dumped], kind)
                )
            return text, {}
        cells = unpacked(cells)
        text = cells.text
        if pa.types.is_nested(kind):
            wanted = list if pa.types.is_list(kind) else dict
            values = [cells.nested.get(row) for row in range(len(text))]
            misfits = {row: v for row, v in cells.nested.items() if type(v) is not wanted}
            values = [value if type(value) is wanted else None for value in values]
            build = self._struct if pa.types.is_struct(kind) else self._items
            typed, inner = build(values, kind, path)
            misfits.update(inner)
            failed = text.is_valid()
        else:
            spelling = self._options.exact_values if self._exact else self._options.values_at(path)
            typed, misfits = self._scalars(cells, kind, spelling), dict(cells.nested)
            failed = pc.and_(text.is_valid(), typed.is_null())
        if failed.true_count:
            rows = rows_where(failed).tolist()
            misfits.update(zip(rows, values_at(cells, rows), strict=True))
        return typed, misfits

    def _scalars(self, cells: Cells, kind: pa.DataType, values: ValueOptions) -> pa.Array:
        """As in Spark, a string is no number or boolean, though it may be a decimal or NaN."""
        text, quoted = cells.text, cells.quoted
        if quoted is None or pa.types.is_decimal(kind):
            return scalars.read_strictly(text, kind, values)
        if scalars.is_moment(kind) or pa.types.is_binary(kind):
            typed = scalars.read_strictly(pc.if_else(quoted, text, None), kind, values)
            epochs = pa.types.is_timestamp(kind) and kind.tz and not values.exact
            if epochs and typed.null_count > text.null_count:
                fits = pc.and_(~quoted, pc.match_substring_regex(text, r"^-?\d{1,11}$"))
                seconds = pc.if_else(fits, text, None).cast(pa.int64())
                typed = pc.coalesce(typed, pc.multiply(seconds, 1_000_000).cast(kind))
            return typed
        if quoted.any():
            text = pc.if_else(
                pc.and_(quoted, pc.match_substring_regex(text, r"\d|^[tTfF]")), None, text
            )
        return scalars.read_strictly(text, kind, values)

    def _struct(
        self, objects: list[Any], kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        names = [field.name for field in kind]
        known, by_lower = set(names), {name.lower(): name for name in names}
        misfits: Misfits = {}
        for row, members in enumerate(objects):
            if members and not members.keys() <= known:
                objects[row], unknown = self._sorted_out(members, known, by_lower)
                if unknown:
                    misfits[row] = unknown
        children = []
        for field in kind:
            cells = cells_of([members.get(field.name) if members else None for members in objects])
            child, inner = self.fit(cells, field.type, (*path, field.name))
            children.append(child)
            for row, value in inner.items():
                misfits.setdefault(row, {})[field.name] = value
        if not children:
            return pa.array([members and {} for members in objects], kind), misfits
        absent = pa.array([members is None for members in objects], pa.bool_())
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=absent), misfits

    def _sorted_out(
        self, members: dict[str, Any], known: set[str], by_lower: dict[str, str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The members that have a field, and those to rescue."""
        kept = {key: value for key, value in members.items() if key in known}
        unknown = {}
        for key, value in members.items():
            name = by_lower.get(key.lower())
            if name is None:
                self.unknown = key
            if key in known or value is None:
                continue
            may_stand_in = name is not None and self.any_case and type(key) is not Shadowed
            if name and may_stand_in and kept.get(name) is None:
                kept[name] = value
            elif self._options.rescue_column or may_stand_in:
                unknown[key] = value
        return kept, unknown

    def _items(
        self, groups: list[Any], kind: pa.DataType, path: ColumnPath
    ) -> tuple[pa.Array, Misfits]:
        """Arrays and maps. One with an item that does not fit is rescued whole, so that the
        item's place shows; its other items stay in the column."""
        is_map = pa.types.is_map(kind)
        if is_map and (repeating := {r: g for r, g in enumerate(groups) if _repeats_key(g)}):
            last = [_last_values(g) if r in repeating else g for r, g in enumerate(groups)]
            typed, misfits = self._items(last, kind, path)
            return typed, misfits | (repeating if self._options.rescue_column else {})
        edges = [0, *accumulate(len(group or ()) for group in groups)]
        items = [v for group in groups if group for v in (group.values() if is_map else group)]
        item_type, step = (kind.item_type, "value") if is_map else (kind.value_type, "element")
        child, inner = self.fit(cells_of(items), item_type, (*path, step))
        rows = np.searchsorted(edges, list(inner), "right") - 1
        misfits = {row: groups[row] for row in rows.tolist()}
        absent = pa.array([group is None for group in groups], pa.bool_())
        offsets = pa.array(edges, pa.int32())
        if not is_map:
            return pa.ListArray.from_arrays(offsets, child, kind, mask=absent), misfits
        keys = pa.array([key for group in groups if group for key in group], pa.string())
        keys, bad = self.fit(Cells(keys), kind.key_type, (*path, "key"))
        if bad:
            spoilt = set((np.searchsorted(edges, list(bad), "right") - 1).tolist())
            typed, misfits = self._items(
                [None if r in spoilt else g for r, g in enumerate(groups)], kind, path
            )
            return typed, misfits | {row: groups[row] for row in spoilt}
        return pa.MapArray.from_arrays(offsets, keys, child, kind, mask=absent), misfits


def _repeats_key(members: dict[str, Any] | None) -> bool:
    return Shadowed in map(type, members or ())


def _last_values(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if type(key) is not Shadowed}
