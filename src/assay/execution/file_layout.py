"""Cuts a large write into files by arrival or by time window.

Statistics then skip most files, and a correction rewrites a small one.
"""

from collections.abc import Sequence
from datetime import datetime, timezone

from assay.lake.change_feed import bounds_of
from assay.lake.state import DataFile, rows_in
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.tree import Expression

FILE_ROWS = 1_000_000
WINDOW_FILE_ROWS = 100_000
MOST_FILES = 16


def rows_per_file(file: DataFile) -> int:
    """How many rows a file of this kind should have."""
    return WINDOW_FILE_ROWS if file.filled(columns.CLOSES) else FILE_ROWS


def like(files: Sequence[DataFile]) -> Expression | None:
    """For rows that are spread as those in these files are."""
    bounds, rows = bounds_of(files, [columns.CLOSES, columns.INPUT]), rows_in(files)
    if columns.CLOSES in bounds:
        low, high = (
            int(datetime.fromisoformat(str(end)).replace(tzinfo=timezone.utc).timestamp())
            for end in bounds[columns.CLOSES]
        )
        return _cut(
            call("unix_seconds", column(columns.CLOSES)), low, high, rows // WINDOW_FILE_ROWS
        )
    if columns.INPUT in bounds:
        first, last = bounds[columns.INPUT]
        return by_input(int(first), int(last), rows // FILE_ROWS)
    return None


def by_input(low: int, high: int, files: int) -> Expression | None:
    return _cut(column(columns.INPUT), low, high, files)


def _cut(value: Expression, low: int, high: int, files: int) -> Expression | None:
    """A text for each range. Turning a quotient into one would take a third of the write's time."""
    width = (high - low) // max(min(files, MOST_FILES), 1) + 1
    branches = [
        part
        for number, end in enumerate(range(low + width, high + 1, width))
        for part in (call("<", value, build.long(end)), build.literal(f"{number:02d}"))
    ]
    return call("when", *branches, build.literal("last")) if branches else None
