"""Finds the update to go back to, and restores it under the lock."""

from datetime import datetime, timezone

from assay.errors import UsageError
from assay.lake import time_travel
from assay.operations.restore import tables
from assay.operations.restore.tables import Restored
from assay.planner.provenance import stamp_for
from assay.planner.table_lookup import existing_lake, stored_name
from assay.project.project import Project


def update_of_version(project: Project, written: str, version: int) -> int:
    """The update that made a version of a derived table."""
    lake = existing_lake(project)
    name = stored_name(project, lake, written)
    if lake.snapshot.tables[name].landing:
        raise UsageError(
            f"`{written}` is a landing table, and a restore leaves those alone.",
            hint="`assay set-aside` takes rows out of it, and `assay reload` replaces a file.",
        )
    entry = lake.journal.entry(time_travel.entry_of_version(lake, name, version))
    assert entry
    return entry.stamp.update


def restore(project: Project, update: int, now: datetime | None) -> Restored:
    """It needs no code, as that may be what is broken."""
    lake = existing_lake(project)
    with lake.writing():
        clock = now or datetime.now(timezone.utc)
        stamp = stamp_for(project, lake, f"restore --update {update}", now, clock, None)
        return tables.restore(lake, stamp, update)
