"""Turns a block into a batch of the schema. What does not fit is rescued or quarantined."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.contract import RECORD, SPLIT, Malformed
from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, Cells, File, Mask, WholeFile, rows_where
from assay.connectors.files.schema.value_types import unpadded
from assay.connectors.files.values import scalars
from assay.connectors.files.values.arrow_converter import ArrowConverter
from assay.connectors.files.values.as_json import as_cells, as_json
from assay.connectors.files.values.json_values import Shadowed, cells_of, dump, unpacked, values_at
from assay.connectors.files.values.text_converter import TextConverter
from assay.errors import UpdateError


@dataclass
class Fitted:
    columns: dict[str, pa.Array] = field(default_factory=dict)
    misfits: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By row, the values that have no place in the columns."""
    unknown: tuple[str, int] | None = None
    """A column or field that the schema lacks, and a row from its file."""


class BatchBuilder:
    def __init__(self, options: Options, schema: pa.Schema, whole_file: WholeFile) -> None:
        self._options = options
        self._schema = schema.append(pa.field(SPLIT, pa.int32())).append(
            pa.field(RECORD, pa.int64())
        )
        self._rescue = options.rescue_column if options.rescue_column in schema.names else None
        parsed = options.format.has_corrupt_column
        self._has_corrupt = parsed and options.corrupt_column in schema.names
        self._mode = (
            (options.mode or ("PERMISSIVE" if self._has_corrupt else None)) if parsed else None
        )
        special = (self._rescue, options.corrupt_column if self._has_corrupt else None)
        self._kinds = {each.name: each.type for each in schema if each.name not in special}
        self._by_lower = {name.lower(): name for name in schema.names}
        self._of_text = TextConverter(options)
        self._of_arrow = ArrowConverter(options, self._of_text)
        self._convert = options.format.converter(options, self._kinds, whole_file)

    def fit(self, block: Block) -> Fitted:
        fitted = Fitted(misfits={row: dict(values) for row, values in block.extra.items()})
        converted = self._convert(block)
        self._of_text.unknown = None
        for name, column in self._placed(block, fitted).items():
            if name in converted and isinstance(column, Cells):
                typed, misfits = converted[name], _misfits(column.text, converted[name])
            elif isinstance(column, Cells):
                typed, misfits = self._of_text.fit(column, self._kinds[name], (name,))
            else:
                typed, misfits = self._of_arrow.fit(column, self._kinds[name], (name,))
            fitted.columns[name] = typed
            for row, value in misfits.items():
                fitted.misfits.setdefault(row, {})[name] = value
        if self._of_text.unknown and not fitted.unknown:
            fitted.unknown = self._of_text.unknown, 0
        self._add_folders(block, fitted)
        return fitted

    def finish(self, block: Block, fitted: Fitted) -> Iterator[pa.RecordBatch | Malformed]:
        bad = self._malformed_rows(block, fitted)
        keep = np.ones(len(block), np.bool_)
        corrupt = {}
        for row in sorted(bad):
            part = block.parts[int(block.part[row])]
            part.file.tail_parsed &= not part.tail
            if block.raw is None:
                part.file.hold(_misfit(int(block.record[row]), fitted.misfits[row]))
            elif part.may_wait and part.file.split.detail.fresh:
                part.file.waiting = True
            elif self._mode == "PERMISSIVE" and not self._would_lose(fitted.misfits.get(row, {})):
                corrupt[row] = block.raw(row).decode(errors="replace")
            elif not part.file.held:
                keep[row] = False
                yield self._malformed(part.file, int(block.record[row]), block.raw(row))
        if bad:
            keep &= ~np.array([part.tail and part.file.waiting for part in block.parts])[block.part]
        if self._has_corrupt:
            fitted.columns[self._options.corrupt_column] = _sparse(corrupt, len(block))
        if self._rescue and fitted.misfits:
            rescued = {
                row: dump({**values, "_file_path": block.file_of(row).split.name})
                for row, values in fitted.misfits.items()
            }
            fitted.columns[self._rescue] = _sparse(rescued, len(block))
        batch = self._batch(block, fitted.columns)
        if keep.any():
            yield batch if keep.all() else batch.filter(pa.array(keep))

    def _malformed_rows(self, block: Block, fitted: Fitted) -> set[int]:
        bad = set(block.broken)
        if not self._rescue:
            bad.update(fitted.misfits)
        if self._mode:  # Spark also counts a row of the wrong length, unless it is rescued
            bad.update(row for row in block.ragged if not (self._rescue and row in block.extra))
        return bad

    def _would_lose(self, misfits: dict[str, Any]) -> bool:
        """PERMISSIVE makes NULL of what a declared type cannot read, but not an inferred one."""
        inferred = (name in self._kinds and not self._options.declares((name,)) for name in misfits)
        return not (self._rescue or self._has_corrupt) and any(inferred)

    def _placed(self, block: Block, fitted: Fitted) -> dict[str, Cells | pa.Array]:
        """The block's columns under the schema's names. Those that have none are noted."""
        placed = {name: column for name, column in block.columns.items() if name in self._kinds}
        for key, column in block.columns.items():
            if key in self._kinds:
                continue
            name = self._by_lower.get(key.lower())
            merge = name in self._kinds and self._of_text.any_case and type(key) is not Shadowed
            if name and merge and name not in placed:
                placed[name] = column
                continue
            if not (self._rescue or merge or self._options.evolution != "none"):
                continue
            values = _values(column)
            if name is None and not fitted.unknown:
                fitted.unknown = key, next(iter(values), 0)
            if merge and name:
                own = _values(placed[name])
                both = values | own
                placed[name] = cells_of([both.get(row) for row in range(len(block))])
                values = {row: value for row, value in values.items() if row in own}
            for row, value in values.items() if self._rescue or merge else ():
                fitted.misfits.setdefault(row, {})[key] = value
        return placed

    def _add_folders(self, block: Block, fitted: Fitted) -> None:
        files = [part.file for part in block.parts]
        for key in {key for file in files for key in file.folders}:
            name = self._by_lower.get(key.lower())
            if name is None or name not in self._kinds:
                continue
            text = pa.array([file.folders.get(key) for file in files], pa.string())
            plain = unpadded(text) if scalars.is_number(self._kinds[name]) else text
            typed, misfits = self._of_text.fit(Cells(plain), self._kinds[name], (name,))
            for part, value in misfits.items():
                files[part].hold(
                    HoldError(
                        f"Its folder {shown(f'{key}={value}')} does not fit the type of the column "
                        f"`{name}`. Rename the folder, or give the column another type."
                    )
                )
            column = typed.take(block.part)
            if name in fitted.columns:
                in_path = np.array([key in file.folders for file in files])[block.part]
                self._rescue_overridden(fitted, name, column, text.take(block.part), in_path)
                column = pc.if_else(in_path, column, fitted.columns[name])
            fitted.columns[name] = column

    def _rescue_overridden(
        self, fitted: Fitted, name: str, column: pa.Array, text: pa.Array, in_path: Mask
    ) -> None:
        """The folder's value wins over the file's own column, which is rescued if it differs."""
        for row, values in list(fitted.misfits.items()):
            if in_path[row] and (not self._rescue or values.get(name) == text[row].as_py()):
                values.pop(name, None)
                if not values:
                    del fitted.misfits[row]
        own = fitted.columns[name]
        if self._rescue and not pa.types.is_nested(own.type):
            other = pc.and_(own.is_valid(), pc.not_equal(own, column).fill_null(True))
            rows = rows_where(pc.and_(other, in_path))
            for row, value in zip(rows.tolist(), as_json(own.take(rows)), strict=True):
                fitted.misfits.setdefault(row, {})[name] = value

    def _malformed(self, file: File, record: int, raw: bytes) -> Malformed:
        if self._mode == "FAILFAST":
            raise UpdateError(
                f"Record {record} of {file.split.name} is malformed, and `mode` is FAILFAST: "
                f"{shown(raw.decode(errors='replace'))}",
                hint="Fix the file, or remove the option to have such records quarantined.",
            )
        if file.encoding not in ("", "utf-8"):
            raw = raw.decode(errors="ignore").encode(file.encoding, "replace")
        return Malformed(file.index, record, raw)

    def _batch(self, block: Block, columns: dict[str, pa.Array]) -> pa.RecordBatch:
        splits = np.array([part.file.index for part in block.parts], np.int32)
        columns = {**columns, SPLIT: pa.array(splits[block.part]), RECORD: pa.array(block.record)}
        absent = {each.type for each in self._schema if each.name not in columns}
        nulls = {kind: pa.nulls(len(block), kind) for kind in absent}
        arrays = [columns.get(each.name, nulls.get(each.type)) for each in self._schema]
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)


def _values(column: Cells | pa.Array) -> dict[int, Any]:
    """The values that are not NULL, by row."""
    cells = unpacked(column) if isinstance(column, Cells) else as_cells(column)
    rows = rows_where(cells.text.is_valid()).tolist()
    return dict(zip(rows, values_at(cells, rows), strict=True)) | cells.nested


def _misfits(text: pa.Array, typed: pa.Array) -> dict[int, Any]:
    if typed.null_count == text.null_count:
        return {}
    rows = rows_where(pc.and_(text.is_valid(), typed.is_null()))
    cells = zip(rows.tolist(), text.take(rows).to_pylist(), strict=True)
    return {row: cell for row, cell in cells if cell.strip()}


def _sparse(values: dict[int, str], count: int) -> pa.Array:
    if not values:
        return pa.nulls(count, pa.string())
    return pa.array([values.get(row) for row in range(count)], pa.string())


def _misfit(record: int, values: dict[str, Any]) -> HoldError:
    name, value = next(iter(values.items()))
    return HoldError(
        f"{shown(dump(value))} in record {record} does not fit the type of the column `{name}`. "
        "Give it a type that holds the value, such as STRING, or set the option "
        "`rescuedDataColumn` to keep such values."
    )
