"""Checks a table's files and its Delta log against what the journal says of them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.errors import UsageError
from assay.lake.change_feed import read_files
from assay.lake.damage import DamagedFileError
from assay.lake.delta import foreign_commits
from assay.lake.delta.log_files import log_path
from assay.lake.journal.journal import Journal
from assay.lake.parquet import footers
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.logical import build, columns
from assay.logical.tree import Relation

_NAMED_FILES = 5
_COMMIT_SECONDS = 1
"""How long to wait for a writer's Delta commits, which follow its journal entry."""


@dataclass
class StoredTable:
    """A table as Delta's readers see it."""

    ours: list[DataFile]
    theirs: list[DataFile] = field(default_factory=list)
    """The files that another tool has added."""
    readable: bool = True
    overwritten: bool = False
    """Another tool has changed it. Assay writes nothing until that is kept or undone."""
    problems: list[str] = field(default_factory=list)

    def rows(self, store: Store, schema: StructType) -> Relation:
        theirs = (_with_partition(store, file, schema) for file in self.theirs)
        return build.union([read_files(store, self.ours, schema), *theirs])


def check_stored(store: Store, table: TableState, last_entry: int) -> StoredTable:
    stored = StoredTable(table.files_of())
    replaced = _check_log(store, table, last_entry, stored)
    faults = []
    for file in (file for file in table.files if file.path not in replaced):
        try:
            faults += [f"{store.locate(file.path)} {how}." for how in _differences(store, file)]
        except (OSError, pa.ArrowException, DamagedFileError) as error:
            cause = error.__cause__ or error
            how = f"cannot be read: {cause}" if store.exists(file.path) else "is missing."
            faults.append(f"{store.locate(file.path)} {how}")
            stored.readable &= file.part != columns.ROWS
    more = [f"{len(faults) - _NAMED_FILES:,} more files differ from the journal."]
    stored.problems += faults[:_NAMED_FILES] + more * (len(faults) > _NAMED_FILES)
    return stored


def _with_partition(store: Store, file: DataFile, schema: StructType) -> Relation:
    """Other tools leave the partition columns out of their files."""
    inside = StructType([one for one in schema if one.name not in file.partition])
    values = {
        name: build.cast(build.literal(text), schema[name].dataType)
        for name, text in file.partition.items()
    }
    return build.select(build.with_columns(read_files(store, [file], inside), values), schema.names)


def _differences(store: Store, listed: DataFile) -> Iterator[str]:
    found = footers.describe(store, listed.path)
    with store.open_parquet(listed.path) as opened:  # only decoding shows a damaged page
        rows = sum(batch.num_rows for batch in opened.iter_batches(8192, use_threads=False))
    bounds = (
        name
        for name in listed.low.keys() & found.low.keys()
        if (listed.low[name], listed.high[name]) != (found.low[name], found.high[name])
    )
    if rows != listed.rows:
        yield f"holds {rows:,} rows, and the journal says {listed.rows:,}"
    elif name := min(bounds, default=""):
        yield f"holds other values of `{name}` than the journal says"
    elif found.size != listed.size:
        yield f"has {found.size:,} bytes, and the journal says {listed.size:,}"
    elif listed.crc32 is not None and store.at(listed.path).checksum() not in (None, listed.crc32):
        yield "has changed since it was written: its checksum differs from the journal's"


def _check_log(store: Store, table: TableState, last_entry: int, stored: StoredTable) -> set[str]:
    """Returns the files that another tool's commits have replaced, and may have deleted."""
    if not store.exists(log_path(table.location, table.version)):
        time.sleep(_COMMIT_SECONDS)
    try:
        logged = foreign_commits.inspect(store, table, table.version + 1)
    except UsageError as error:
        stored.problems.append(f"Its Delta log cannot be read: {error.__cause__}")
        return set()
    if logged.version > table.version and Journal(store).entry(last_entry + 1):
        return set()  # an update has been published meanwhile
    if logged.version < table.version:
        stored.problems.append(
            f"Its Delta log ends at version {logged.version}, and the journal at {table.version}. "
            "After a crash, the next `assay run` writes what is missing."
        )
        return set()
    ours = {file.path: file for file in table.files_of()}
    if logged.version == table.version:
        stored.problems += _disagreements(logged, ours)
        return set()
    if logged.harm:
        stored.problems.append(
            f"Another tool has changed its {logged.harm}: the Delta table is at version "
            f"{logged.version}, and Assay wrote {table.version}. "
            "`assay maintain --overrule` undoes that, and `--take-in` keeps it."
        )
    stored.readable, stored.overwritten = logged.plain, bool(logged.harm)
    stored.ours = [file for path, file in ours.items() if path in logged.files]
    stored.theirs = [file for path, file in logged.files.items() if path not in ours]
    return ours.keys() - logged.files.keys()


def _disagreements(
    logged: foreign_commits.ForeignChanges, ours: dict[str, DataFile]
) -> Iterator[str]:
    def summary(file: DataFile | None) -> object:
        return file and (file.size, file.rows, file.partition)

    if logged.harm:
        yield f"Its Delta log has other {logged.harm} than the journal."
    paths = {*ours, *logged.files}
    if differing := sorted(
        p for p in paths if summary(ours.get(p)) != summary(logged.files.get(p))
    ):
        more = f" and {len(differing) - 1:,} more" * (len(differing) > 1)
        yield f"Its Delta log and the journal disagree on {differing[0]}{more}."
