"""Reads the journal from the newest entry back, so that the cost does not grow with its length."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from assay.lake.journal.journal import Entry, RowCounts, Stamp
from assay.lake.journal.ledger import by_update
from assay.lake.lake import Lake


@dataclass(frozen=True)
class PastUpdate:
    entries: list[Entry]
    """Oldest first."""

    @property
    def stamp(self) -> Stamp:
        return self.entries[0].stamp

    @property
    def accounts(self) -> dict[str, RowCounts]:
        return {counts.table: counts for _, counts in by_update(self.entries)}

    def version_of(self, name: str) -> int | None:
        """The Delta version that it left the table at, if it made one."""
        changes = (change for entry in self.entries for change in entry.changes if change.commits)
        return max((c.table.version for c in changes if c.table.name == name), default=None)


def newest_updates(lake: Lake, start: int | None = None) -> Iterator[PastUpdate]:
    """From update `start`, or else the latest, to the first."""

    def is_later(number: int) -> bool:
        entry = lake.journal.entry(number)
        return entry is None or entry.stamp.update > (start or 0)

    last = lake.snapshot.number
    if start is not None:
        last = bisect_left(range(1, last + 1), True, key=is_later)
    entries = filter(None, map(lake.journal.entry, range(last, 0, -1)))
    for _, own in groupby(entries, lambda entry: entry.stamp.update):
        yield PastUpdate(list(own)[::-1])
