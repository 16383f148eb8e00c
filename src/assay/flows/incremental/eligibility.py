"""Says when a view cannot, or should not, be refreshed by groups this time.

Whether its query allows that at all is in `allowed.py` and `logical/refresh_keys.py`.
"""

from assay.flows.status import FlowStatus
from assay.lake.change_feed import ChangeFeed, Changes, came_in_order
from assay.lake.state import rows_in
from assay.logical import columns

# Below this, either way is quick, and replacing groups disturbs the tables that follow less.
_MANY_ROWS = 100_000


def why_not(status: FlowStatus) -> str:
    """Empty if nothing speaks against it."""
    shape, key = status.flow.shape, status.flow.shape.refresh_key
    feeds = status.feeds(shape.driving, status.state)
    if status.failure:
        return f"and the incremental plan failed: {status.failure}"
    for scan in filter(status.changes, shape.driving):
        feed = feeds.get(scan.key)
        if feed and not status.expected.get(scan.key) and _is_mostly_new(feed):
            return f"and most of {status.describe(scan)} is new, so that is cheaper"
    if key and key.deduplicates:
        is_appended = max(map(status.changes, shape.driving)) is Changes.APPENDED
        if not is_appended or not came_in_order(list(feeds.values())):
            return "which may change which of its duplicates came first"
    if key and key.kind == "origin" and any(map(_has_unnamed_rows, feeds.values())):
        return "and some of its input cannot be traced to landed records"
    return ""


def _is_mostly_new(feed: ChangeFeed) -> bool:
    changed = feed.count_new(feed.new_files()) + rows_in(feed.removed_files())
    return changed > max(_MANY_ROWS, rows_in(feed.files()) // 2)


def _has_unnamed_rows(feed: ChangeFeed) -> bool:
    """Rows with neither an origin nor a group of their own to be known by."""
    return any(
        max(file.filled(columns.INPUT), file.filled(columns.GROUP)) < file.rows
        for file in (*feed.files(), *feed.removed_files())
    )
