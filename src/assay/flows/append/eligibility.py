"""Says when a stream cannot go on from its stored rows."""

from assay.flows.status import FlowStatus
from assay.lake.change_feed import Changes
from assay.repair import retry


def why_not(status: FlowStatus) -> str:
    """Rows are taken back by their origin, so each of them must have one. Empty if they do."""
    for key, feed in status.feeds(status.flow.shape.driving, status.state).items():
        files = feed.removed_files()
        if status.expected.get(key) is Changes.REMOVED:  # any of its rows may be about to go
            files = [*files, *feed.files()]
        if any(file.lacks_origins for file in files):
            return "and the removed ones cannot be traced to landed records"
    table, planning = status.tables.get(status.table.name), status.planning
    if status.is_retry and table:
        rejected = retry.rejected_rows(planning.lake.store, table, status.flow)
        if any(retry.lacks_origins(planning.engine, rows) for rows in rejected):
            return "and some cannot be traced to landed records"
    return ""
