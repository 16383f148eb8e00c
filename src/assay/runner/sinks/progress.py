"""How far a sink has been written. It lies outside the journal, as no restore can undo it."""

from assay.lake.state import DataFile, Record, TableState
from assay.lake.store import Store
from assay.logical import columns

OUTBOX = "outbox"
"""The part that holds a sink's rows until they are sent. Each journal entry's are one batch."""


class Progress(Record):
    entry: int = 0
    """The last journal entry whose batch has been sent."""
    batches: int = 0
    """How many have been sent since the last full refresh."""


def progress_of(store: Store, table: TableState) -> Progress:
    stored = store.read(_path(table))
    found = Progress.model_validate_json(stored) if stored else Progress()
    return found.but(batches=0) if table.part(OUTBOX).reset > found.entry else found


def save_progress(store: Store, table: TableState, progress: Progress) -> None:
    store.put(_path(table), progress.model_dump_json().encode())
    store.sync([_path(table)])


def unsent(table: TableState, progress: Progress) -> list[DataFile]:
    return [file for file in table.files_of(OUTBOX) if file.span(columns.ENTRY)[1] > progress.entry]


def _path(table: TableState) -> str:
    return f"_assay/sinks/{table.id}.json"
