"""The files that hold one commit's rows of the change feed."""

from dataclasses import replace

import numpy as np

from assay.lake.delta.external_table import Commit, ExternalFile, ExternalTable
from assay.lake.delta.log_files import Action


def feed_actions(commit: Commit) -> list[Action]:
    """Those whose files are read."""
    return commit.recorded or ([] if commit.merged_nothing else commit.removes + commit.adds)


def changes_of(table: ExternalTable, commit: Commit) -> list[tuple[ExternalFile, str | None]]:
    """Each file with the change that its rows are, or None if the file itself says."""
    if commit.recorded or commit.merged_nothing:
        return [(table.file(action), None) for action in commit.recorded]
    # A writer records no changes where files and their deletion vectors tell them.
    removed = {file.path: file for file in table.removed_files(commit)}
    added = {file.path: file for file in map(table.file, commit.adds)}
    return [
        (part, change)
        for files, others, change in ((removed, added, "delete"), (added, removed, "insert"))
        for path, file in files.items()
        if (part := _without(file, others.get(path)))
    ]


def _without(file: ExternalFile, other: ExternalFile | None) -> ExternalFile | None:
    """Its rows that the same file with another deletion vector lacks. None if there are none."""
    if other is None:
        return file
    length = len(other.deleted)
    own = np.frombuffer(file.deleted[:length].ljust(length, b"\0"), np.uint8)
    only = np.frombuffer(other.deleted, np.uint8) & ~own
    return replace(file, only=only.tobytes()) if only.any() else None
