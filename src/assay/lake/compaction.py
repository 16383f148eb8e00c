"""Chooses which small files to write as one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

import pyarrow as pa

from assay.errors import UpdateError
from assay.lake import file_rewrite
from assay.lake.state import DataFile, rows_in
from assay.lake.transaction import Transaction
from assay.logical import columns

TARGET_BYTES = 128 << 20
SMALL_BYTES = TARGET_BYTES // 2


@dataclass
class _Bin:
    schema: pa.Schema
    files: list[DataFile]
    size: int = 0
    rows: int = 0


def merge(
    transaction: Transaction,
    name: str,
    files: Sequence[DataFile],
    fewest: int = 2,
    most_rows: float = inf,
) -> int:
    """Returns how many files fewer the table has. Flows that follow it notice nothing."""
    saved = 0
    for alike in _alike(files):
        for full in _bins(transaction, alike, most_rows) if len(alike) >= fewest else ():
            if len(full.files) > 1:
                one = file_rewrite.merged(transaction, full.files, full.schema)
                if one.rows != rows_in(full.files):
                    raise UpdateError(
                        "A compacted file has the wrong number of rows. Nothing is lost."
                    )
                transaction.swap(name, full.files, [one])
                saved += len(full.files) - 1
    return saved


def _alike(files: Sequence[DataFile]) -> Iterator[list[DataFile]]:
    """Files that may share one. Flows choose a list of removed rows by who removed them.

    Parts with no hidden columns, such as the list of inputs, are kept small by their writers.
    """
    groups: dict[object, list[DataFile]] = defaultdict(list)
    for file in files:
        if columns.INPUT in file.nulls and file.size < SMALL_BYTES:
            spans = file.span(columns.FLOW), file.span(columns.REMOVED_BY)
            groups[file.part, tuple(file.partition.items()), spans].append(file)
    for group in groups.values():
        yield sorted(group, key=lambda f: (f.span(columns.INPUT), f.span(columns.ENTRY)))


def _bins(transaction: Transaction, files: Sequence[DataFile], most_rows: float) -> list[_Bin]:
    """Neighbours in the order of arrival stay together, so that statistics still skip files."""
    bins: list[_Bin] = []
    filling: list[_Bin] = []
    for file in files:
        transaction.store.require(file.path)
        schema = file_rewrite.schema_of(transaction.store, file)
        chosen = next((one for one in filling if file_rewrite.united(one.schema, schema)), None)
        if chosen is None:
            chosen = _Bin(schema, [])
            bins.append(chosen)
            filling.append(chosen)
        chosen.schema = file_rewrite.united(chosen.schema, schema)
        chosen.files.append(file)
        chosen.size += file.size
        chosen.rows += file.rows
        if chosen.size > TARGET_BYTES - SMALL_BYTES // 2 or chosen.rows >= most_rows:
            filling.remove(chosen)
    return bins
