"""Reads a table's files lazily, batch by batch, without the engine."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.logical import columns

_SAMPLED_FILES = 4


def batches(
    store: Store,
    table: TableState,
    files: Sequence[DataFile],
    names: Sequence[str],
    size: int = 65_536,
) -> Iterator[pa.RecordBatch]:
    """The first batch is empty, and gives the schema. A column that a file lacks is NULL."""
    stored = table.stored_schema(files[0].part if files else columns.ROWS).toNullable()
    types = to_arrow_schema(stored, timezone="UTC")
    schema = pa.schema(types.field(name) for name in names)
    yield pa.RecordBatch.from_pylist([], schema)
    for file in files:
        store.require(file.path)
        with store.open_parquet(file.path) as opened:
            spelt = {name.lower(): name for name in opened.schema_arrow.names}
            present = {name: spelt[name.lower()] for name in names if name.lower() in spelt}
            for batch in opened.iter_batches(size, columns=list(present.values())):
                values = [
                    batch[present[own.name]].cast(own.type)
                    if own.name in present
                    else pa.nulls(batch.num_rows, own.type)
                    for own in schema
                ]
                yield pa.RecordBatch.from_arrays(values, schema=schema)


def sample(store: Store, table: TableState, most: int) -> pa.Table:
    """All rows if there are at most `most`. Otherwise the first rows of a few files, old to new."""
    files, names = table.files_of(), table.visible_schema().names
    if table.rows() <= most:
        return pa.Table.from_batches(batches(store, table, files, names))
    large = [file for file in files if file.rows * _SAMPLED_FILES >= most]
    files, wanted = (large, _SAMPLED_FILES) if large else (files, len(files) * most // table.rows())
    wanted = max(1, min(wanted, len(files)))
    taken = []
    for place in range(wanted):
        file = files[place * (len(files) - 1) // max(wanted - 1, 1)]
        parts = batches(store, table, [file], names, most // wanted)
        taken += [next(parts), next(parts)]
    return pa.Table.from_batches(taken)
