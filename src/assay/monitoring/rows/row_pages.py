"""Pages of a table's rows and of its quarantine. Each reads only as far as it must."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from assay.engine.python_values import value_of, values_of
from assay.errors import UsageError
from assay.far_times import FarDate, FarTime
from assay.lake import inputs
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.logical import columns
from assay.monitoring.rows.stored_rows import batches
from assay.monitoring.rows.value_text import as_text

_BATCH = 4_096
REJECT_COLUMNS = ("_reject_reason", "_source", "_record", "_raw")


@dataclass(frozen=True)
class StoredRow:
    file: str
    place: int
    values: list[Any]


def newest_rows(
    store: Store, table: TableState, skip: int = 0, equal: tuple[str, str] | None = None
) -> Iterator[StoredRow]:
    """The newest files first. `equal` is a column, and the text that its value begins with."""
    names = table.visible_schema().names
    for file in reversed(table.files_of()):
        if equal is None and skip >= file.rows:
            skip -= file.rows
            continue
        start = 0
        for batch in batches(store, table, [file], names, _BATCH):
            places = pa.array(range(batch.num_rows), pa.int64())
            places = places.filter(_starts_with(batch[equal[0]], equal[1])) if equal else places
            for place in places[skip:].to_pylist():
                values = [value_of(column[place], None) for column in batch.columns]
                yield StoredRow(file.path, start + place, values)
            skip, start = max(skip - len(places), 0), start + batch.num_rows


def _starts_with(values: pa.Array, text: str) -> pa.Array:
    if _has_far_times(values):
        values = pa.array([it and as_text(it) for it in values_of(values)], pa.string())
    try:
        return pc.starts_with(values.cast(pa.string()), text)
    except pa.ArrowException:
        raise UsageError("A column of this type cannot be searched.") from None


def _has_far_times(values: pa.Array) -> bool:
    """Arrow's own text for these is wrong."""
    if not (pa.types.is_date(values.type) or pa.types.is_timestamp(values.type)):
        return False
    return any(isinstance(value_of(end(values)), FarDate | FarTime) for end in (pc.min, pc.max))


def stored_row(store: Store, table: TableState, path: str, place: int) -> pa.Table:
    """With its hidden columns."""
    files = [file for file in table.files_of() if file.path == path and place >= 0]
    for batch in batches(store, table, files, table.stored_schema().names, _BATCH):
        if place < batch.num_rows and files:
            return pa.Table.from_batches([batch.slice(place, 1)])
        place -= batch.num_rows
    raise UsageError("An update has replaced that row.", hint="Choose it again from the table.")


def reasons(store: Store, table: TableState) -> list[tuple[str, int]]:
    """Why the rows in the quarantine are there, the commonest reason first."""
    counts: Counter[str] = Counter()
    for file in table.files_of(columns.QUARANTINE):
        counts.update(_reasons_in(store, file.path, file.rows))
    return counts.most_common()


@lru_cache(maxsize=65_536)
def _reasons_in(store: Store, path: str, rows: int) -> dict[str, int]:
    """A file changes only by an erasure, which leaves it fewer `rows`."""
    counted = pc.value_counts(store.read_parquet(path, [columns.REASON])[0]).to_pylist()
    return {one["values"]: one["counts"] for one in counted}


def input_names(store: Store, tables: Iterable[TableState]) -> pa.Table:
    return pa.concat_tables(inputs.read(store, one, ["input", "name"]) for one in tables)


def quarantined_rows(
    store: Store, table: TableState, tables: Iterable[TableState], reason: str | None
) -> Iterator[list[Any]]:
    """The REJECT_COLUMNS and then the table's, the newest files first."""
    files: Sequence[DataFile] = [
        file
        for file in reversed(table.files_of(columns.QUARANTINE))
        if reason is None or reason in _reasons_in(store, file.path, file.rows)
    ]
    if not files:
        return
    listed = input_names(store, tables)
    names = [columns.REASON, *columns.ORIGIN, columns.RAW, *table.visible_schema().names]
    for batch in batches(store, table, files, names, 256):
        batch = batch if reason is None else batch.filter(pc.equal(batch[0], reason))
        sources = listed["name"].take(pc.index_in(batch[1], listed["input"]))
        values = (values_of(one, None) for one in (batch[0], sources, *batch.columns[2:]))
        yield from map(list, zip(*values, strict=True))
