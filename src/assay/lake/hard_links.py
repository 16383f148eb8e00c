"""A second hard link to each of a table's files, out of the reach of other tools' VACUUM.

Another tool may compact a table and delete our files before any command has noticed. Their
hidden columns would then be gone for good. These links, or pins, take no space, and a lake works
without them, as one on object storage must.
"""

from collections.abc import Iterable

from assay.lake import layout
from assay.lake.journal.journal import Entry
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store


def follow(store: Store, entry: Entry) -> None:
    for change in entry.changes if not store.shared else ():
        for path in change.removed_rows:
            store.delete(_pin(change.table, path))
        for file in change.table.files_of():
            store.link(file.path, _pin(change.table, file.path))


def renew(store: Store, table: TableState) -> list[str]:
    """In a copy of a lake, each pin may have become a file of its own. Returns their paths."""
    if store.shared:
        return []
    paths = {file.path: _pin(table, file.path) for file in table.files_of()}
    for path, pin in paths.items():
        if store.exists(path):
            store.delete(pin)
            store.link(path, pin)
    return list(paths.values())


def restore(store: Store, table: TableState, files: Iterable[DataFile]) -> None:
    for file in files:
        if not store.exists(file.path):
            store.link(_pin(table, file.path), file.path)


def _pin(table: TableState, path: str) -> str:
    return f"{layout.parts_folder(table)}/pins/{path.rpartition('/')[2]}"
