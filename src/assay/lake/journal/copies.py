"""Keeps a copy of each journal entry, and restores lost entries from their copies."""

from contextlib import nullcontext

from assay.lake.delta import log_writer
from assay.lake.delta.log_files import log_path
from assay.lake.journal import files
from assay.lake.journal.files import CHECKPOINT, COPIES, FOLDER, entry_path
from assay.lake.journal.journal import Journal, Snapshot, entry_in
from assay.lake.store import Store


def renew_copies(store: Store, last: int) -> None:
    """A crash can leave an entry without its copy, and the first release made none."""
    for entry in Journal(store).entries(up_to=last):
        path = entry_path(entry.number, COPIES)
        if (data := store.read(path)) is None:
            store.put_if_absent(path, files.encoded(entry))
        elif entry_in(data, entry.number) is None:
            store.put(path, files.encoded(entry))


def repair(store: Store) -> list[str]:
    """Returns the paths of the files that it has repaired. It repairs all or none."""
    if not store.exists("_assay"):
        return []
    with nullcontext() if store.shared else store.locks.writing():
        known = files.numbers(store, FOLDER) | files.numbers(store, COPIES)
        copies = {
            entry_path(number): _sound_copy(store, number)
            for number in range(1, max(known, default=0) + 1)
            if entry_in(store.read(entry_path(number)) or b"", number) is None
        }
        for path, data in copies.items():
            store.put(path, data)
        store.sync(copies)
        return [*copies, *_repair_checkpoint(store), *_repair_delta_logs(store)]


def _repair_checkpoint(store: Store) -> list[str]:
    checkpoint = store.read(CHECKPOINT)
    if checkpoint is None or files.decoded(checkpoint, Snapshot):
        return []
    store.delete(CHECKPOINT)
    journal = Journal(store)
    journal.checkpoint(journal.latest())
    return [CHECKPOINT]


def _repair_delta_logs(store: Store) -> list[str]:
    """A place may have had several tables, and only the last one's log is there."""
    journal = Journal(store)
    present = {table.id for table in journal.latest().tables.values()}
    return [
        log_path(change.table.location, change.table.version)
        for entry in journal.entries()
        for change in entry.changes
        if change.commits and change.table.id in present and log_writer.repair(store, entry, change)
    ]


def _sound_copy(store: Store, number: int) -> bytes:
    data = store.read(entry_path(number, COPIES)) or b""
    if entry_in(data, number) is None:
        raise files.lost(store, number, use_copy=False)
    return data
