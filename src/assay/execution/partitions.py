"""Gives each partition of a table staged files of its own."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql.types import StringType

from assay.engine.python_values import records_of
from assay.lake.delta.log_writer import partition_value
from assay.lake.parquet import footers
from assay.lake.parquet.partitions import bucket, by_partition
from assay.lake.state import DataFile
from assay.lake.transaction import Transaction
from assay.logical import build
from assay.logical.keys import exact_hash
from assay.logical.tree import Expression


def partition_label(names: Sequence[str], *, embedded: bool) -> Expression:
    """Names a row's folder. It is a hash, as Sail writes a NULL partition value as zero."""
    hashed = exact_hash([*map(build.column, names)])
    return build.cast(bucket(hashed) if embedded else hashed, StringType())


def in_partitions(
    transaction: Transaction, file: DataFile, names: Sequence[str]
) -> Iterator[DataFile]:
    """The file itself if it holds one partition, and otherwise files that take its place."""
    with transaction.store.open_parquet(file.path) as opened:
        if all(_is_constant(file, opened.schema_arrow.field(name)) for name in names):
            first = next(opened.iter_batches(batch_size=1, columns=names))
            yield file.but(partition=_partition_of(first))
            return
        for rows in by_partition(opened, names):
            path = f"{transaction.scratch()}.parquet"
            transaction.store.write_parquet(path, rows)
            partition = _partition_of(rows.select(names).slice(0, 1))
            yield footers.admit(transaction.store, path).but(partition=partition)
    transaction.store.delete(file.path)


def _is_constant(file: DataFile, column: pa.Field) -> bool:
    """Bounds do not tell 0.0 from -0.0."""
    name, nulls = column.name, file.nulls.get(column.name)
    bounded = nulls == 0 and name in file.low and not pa.types.is_floating(column.type)
    return nulls == file.rows or (bounded and file.low[name] == file.high[name])


def _partition_of(row: pa.RecordBatch | pa.Table) -> dict[str, str | None]:
    return {name: partition_value(value) for name, value in records_of(row)[0].items()}
