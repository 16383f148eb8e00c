"""Checks the journal against itself: its checkpoint and its counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from assay.lake.journal.files import FOLDER
from assay.lake.journal.journal import Entry, Journal, Snapshot
from assay.lake.state import TableState
from assay.lake.store import Store
from assay.pipeline.script_tables import PRIVATE_FOLDER


@dataclass
class JournalReplay:
    """What reading every entry from the first has shown."""

    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By table. Those of the journal as a whole are under the empty name."""
    created: dict[str, int] = field(default_factory=dict)
    """The entry that created each table."""
    code_changed: dict[str, int] = field(default_factory=dict)
    """The last entry in which a flow of each table continued with changed code."""
    configuration: object = None
    """The configuration of the last update that ran the pipeline."""
    _files: str | None = None

    def note(self, entry: Entry, before: Snapshot) -> None:
        edited = entry.stamp.code != self._files
        for table in (change.table for change in entry.changes):
            if (old := before.tables.get(table.name)) is None:
                self.created[table.name] = entry.number
            elif _has_new_code(old, table, edited=edited):
                self.code_changed[table.name] = entry.number
        if entry.stamp.code:
            self._files = entry.stamp.code
            self.configuration = entry.stamp.settings.get("configuration")
        for one in entry.accounts:
            if one.read != one.written + one.quarantined + one.filtered:
                self.problems[one.table].append(
                    f"The counts of update {entry.stamp.update} do not balance."
                )


def replay(store: Store, latest: Snapshot) -> JournalReplay:
    """`latest` is the state that commands see, which is read from the checkpoint onward."""
    found, snapshot, counted = JournalReplay(), Snapshot(), Counter[str]()
    for entry in Journal(store).entries(up_to=latest.number):
        found.note(entry, snapshot)
        snapshot = snapshot.after(entry)
        for counts in entry.accounts:
            counted[counts.table] += counts.written - counts.removed
        for change in (change for change in entry.changes if change.dropped):
            counted[change.table.name] = 0
    for name in {**snapshot.tables, **latest.tables}:
        table = latest.tables.get(name)
        problems = _disagreements(table, snapshot.tables.get(name), counted[name])
        found.problems[name if table else ""] += problems
    return found


def _disagreements(
    table: TableState | None, replayed: TableState | None, counted: int
) -> Iterator[str]:
    if table is None or replayed is None or _compared_state(table) != _compared_state(replayed):
        yield f"The checkpoint disagrees with the journal. Delete {FOLDER}/checkpoint.json."
    elif table.location.startswith(PRIVATE_FOLDER):
        return  # rows wait here for foreachBatch, and leave with no line in the ledger
    elif counted != table.rows():
        yield f"The ledger adds up to {counted:,} rows, and its files to {table.rows():,}."


def _compared_state(table: TableState) -> object:
    files = {(file.path, file.part, file.rows) for file in table.files}
    return table.version, table.definition, table.flows, files


def _has_new_code(old: TableState, new: TableState, *, edited: bool) -> bool:
    """Two versions of Assay hash the same code differently, so then the source files decide."""
    pairs = [(old.flows[name], flow) for name, flow in new.flows.items() if name in old.flows]
    return any(
        before.code != after.code and (edited or before.version == after.version)
        for before, after in pairs
    )
