"""The end of an erasure: takes the erased rows out of old files, the journal and the Delta logs.

Every step can be done again, so a later command finishes what a crash has cut short. A file that
cannot be cleaned is deleted, and a name that tells nothing stands for it wherever it is listed.
"""

from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa

from assay.lake import conflicts, expiry, file_rewrite, hard_links
from assay.lake.damage import DamagedFileError
from assay.lake.erased import erased_list
from assay.lake.journal.files import COPIES, FOLDER
from assay.lake.journal.journal import Change, Erasure, Stamp
from assay.lake.lake import Lake
from assay.lake.parquet import footers
from assay.lake.state import DataFile, TableState
from assay.lake.store import TEMPORARY
from assay.lake.transaction import Transaction
from assay.logical import columns
from assay.operations.erase.column_names import in_table, names_gone
from assay.operations.log_cleanup import Kept, clean_log
from assay.operations.maintain import vacuum

_FOLLOWED = (columns.ROWS, columns.QUARANTINE)
_CHARTS = "chart-"
"""These parts hold sums and keys of many rows, and the next update makes them again."""


def clean_present(lake: Lake, stamp: Stamp, erasure: Erasure) -> bool:
    """Take out what the pipeline has left. True if that changes what some flow may have read."""
    listed = erased_list.origins(lake.store, [erasure])
    with lake.begin(stamp) as transaction:
        names = [name for name in transaction.tables if name in erasure.tables]
        for name in names:
            _clean_current(transaction, name, erasure, listed)
        lake.publish(transaction)
    parts = [transaction.tables[name].part(part) for name in names for part in _FOLLOWED]
    return any(part.changed == transaction.number for part in parts)


def clean_past(lake: Lake, stamp: Stamp, erasure: Erasure) -> None:
    """Call it once nothing of the rows is left in the present."""
    listed = erased_list.origins(lake.store, [erasure])
    # From these checkpoints on, no reader of the present needs the files that are rewritten.
    lake.journal.checkpoint(lake.snapshot)
    lake.store.sync([FOLDER])
    known = {**lake.snapshot.dropped, **lake.snapshot.tables}
    with lake.begin(stamp) as transaction:
        kept = Kept(_clean_old(lake, transaction, erasure, listed), names_gone(lake, erasure))
        places = {known[name].location for name in erasure.tables}
        tables = {t.location: t for t in known.values() if t.location in places}
        for table in tables.values():
            clean_log(lake.store, table, kept)
        _clean_journal(lake, erasure, kept)
        _delete_the_rest(lake, list(tables.values()), kept)
        transaction.erasures.append(erasure.but(finished=True))
        lake.publish(transaction)


def _clean_current(transaction: Transaction, name: str, erasure: Erasure, listed: pa.Table) -> None:
    """What is left of the rows by now lies in the lists of removed rows and in other parts."""
    for part in list(transaction.tables[name].parts) if name not in erasure.traceable else ():
        if lists := transaction.tables[name].files_of(columns.removed_from(part)):
            transaction.put(expiry.without_lists(transaction.tables[name], part, lists))
    transaction.swap(
        name, [f for f in transaction.tables[name].files if f.part.startswith(_CHARTS)], []
    )
    removed = 0
    for file in transaction.tables[name].files:
        if erased_list.may_hold(file, listed):
            gone = file_rewrite.keep_only(transaction, name, file, erased_list.spared(listed))
            removed += gone if file.part == columns.ROWS else 0
            if gone and file.part in _FOLLOWED:
                transaction.note(
                    name, file.part, changed=transaction.number, forgotten=transaction.number
                )
    transaction.account_for_removal(name, removed)
    table = transaction.tables[name]
    transaction.put(table.but(set_aside=erased_list.orders_left(transaction.store, table, listed)))


def _clean_old(
    lake: Lake, transaction: Transaction, erasure: Erasure, listed: pa.Table
) -> dict[str, DataFile]:
    store = lake.store
    kept = {file.path: file for table in transaction.tables.values() for file in table.files}
    seen = set(kept)
    for entry in lake.journal.entries():
        for change in entry.changes:
            name = change.table.name
            for file in (file for file in change.table.files if file.path not in seen):
                seen.add(file.path)
                early = entry.number < erasure.since or file.part == columns.INPUTS
                if early or name not in erasure.tables:
                    kept[file.path] = file
                elif name in erasure.traceable and store.exists(file.path) and _placed(file):
                    with suppress(DamagedFileError):  # it is then given up
                        kept[file.path] = _cleaned(transaction, file, listed)
    return kept


def _placed(file: DataFile) -> bool:
    return file.filled(columns.INPUT) == file.rows


def _cleaned(transaction: Transaction, file: DataFile, listed: pa.Table) -> DataFile:
    """In its place, so that old versions still find it."""
    if not erased_list.may_hold(file, listed):
        return file
    found = footers.describe(transaction.store, file.path).but(
        part=file.part, partition=file.partition
    )
    clean = file_rewrite.filtered(transaction, found, erased_list.spared(listed))
    if clean != found:
        transaction.store.replace(clean.path, file.path)
        transaction.store.sync([file.path])
    return clean.but(path=file.path) if clean.rows < file.rows else file


def _clean_journal(lake: Lake, erasure: Erasure, kept: Kept) -> None:
    """The entry before the erasure comes last, as it tells which columns have gone."""
    later = lake.journal.entries(after=erasure.entry - 1)
    for entry in chain(later, lake.journal.entries(up_to=erasure.entry - 1)):
        changes = tuple(
            _clean_change(change, kept) if change.table.name in erasure.tables else change
            for change in entry.changes
        )
        clean = erased_list.without_spent_orders(entry.but(changes=changes), erasure, lake.snapshot)
        clean = clean.but(stamp=erased_list.without_hidden_expectations(entry.stamp, [erasure]))
        if clean != entry:
            lake.journal.overwrite(clean)
    lake.store.sync([COPIES, FOLDER])


def _clean_change(change: Change, kept: Kept) -> Change:
    table = in_table(change.table, kept.columns_gone)

    def standing(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(None, (kept.path(table, path) for path in paths)))

    files = [
        kept.files.get(path)
        or DataFile(path=path, part=file.part, size=0, rows=file.rows, **_hidden_statistics(file))
        for file in table.files
        if (path := kept.path(table, file.path))
    ]
    return change.but(
        table=table.but(files=tuple(files)),
        removed=standing(change.removed),
        removed_rows=standing(change.removed_rows),
    )


def _hidden_statistics(file: DataFile) -> dict[str, Any]:
    """A restore asks a list of removed rows which entry it is of."""
    name = columns.REMOVED_BY
    return {"high": {name: file.high[name]} if name in file.high else {}}


def _delete_the_rest(lake: Lake, tables: list[TableState], kept: Kept) -> None:
    store = lake.store
    for folder, path in vacuum.stored_files(store, tables, [FOLDER, COPIES]):
        clean = kept.files.get(path)
        data = path.endswith(".parquet") and "/_delta_log/" not in path
        if path.endswith(TEMPORARY) or (data and not (clean and clean.rows)):
            store.delete(path, within=folder)
    for table in lake.snapshot.tables.values():
        hard_links.renew(store, table)
    if store.shared:
        conflicts.clear_beaten(store, lake.snapshot.number)
