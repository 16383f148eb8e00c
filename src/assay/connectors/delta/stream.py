"""What a stream has yet to land from a Delta table.

Each data file is a split, and its offset says how far the stream had come with it. Appends are read
from the log. After a commit that changes rows, the table's files are compared with those landed.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256

from assay.connectors.delta.change_feed import changes_of, feed_actions
from assay.connectors.delta.schema_changes import MetadataHistory
from assay.errors import UsageError
from assay.lake.delta.external_table import Commit, ExternalFile, ExternalTable

LOG = "_delta_log"
"""The path of a split with no rows, which takes the stream past commits that gave it none."""


@dataclass(frozen=True)
class DeltaOffset:
    table: str
    path: str
    version: int
    whole: bool
    """It came with all the table's files as of `version`, and not with that commit alone."""
    rows: str | None
    """Which of the file's rows stand. None if they were all taken back."""
    last: bool = False
    """Nothing of `version` comes after it."""

    def text(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True)
class CommitFile:
    file: ExternalFile
    offset: DeltaOffset
    change: str | None = "insert"
    """What its rows are in the change feed. None if the file itself says."""
    committed_ms: int = 0
    """For the change feed."""


@dataclass(frozen=True)
class StreamOptions:
    start: int | None = None
    from_now: bool = False
    """`start` is the version after the one that the stream first sees."""
    skip_changes: bool = False
    skip_deletes: bool = False
    repeat_changes: bool = False
    """The files that a change writes land like any others, with the rows that it only copied."""
    feed: bool = False
    """Its rows are the table's changes."""
    skip_lost: bool = field(default=False, compare=False)
    """It goes on past commits that the log has been cleaned of."""

    @property
    def mirrors(self) -> bool:
        """Only then do the landed rows equal the table's, so that it can be compared with them."""
        return self == StreamOptions()


@dataclass
class Backlog:
    steps: list[CommitFile] = field(default_factory=list)
    obstacle: str = ""
    """Why the stream cannot go on after these steps."""


def backlog(
    table: ExternalTable, landed: Mapping[str, DeltaOffset], following: StreamOptions
) -> Backlog:
    if any(
        offset.table != table.id or offset.version > table.version for offset in landed.values()
    ):
        return Backlog(obstacle="It is another table than the one that has landed.")
    if not landed and following.start is None:
        return Backlog(_to_the_end(table, _difference(table, landed)))
    if not landed and following.from_now:
        return Backlog(_to_the_end(table, []))
    found = _from_log(table, landed, following)
    if found.obstacle and following.mirrors:
        return Backlog(_to_the_end(table, _difference(table, landed)))
    return found


def _from_log(
    table: ExternalTable, landed: Mapping[str, DeltaOffset], following: StreamOptions
) -> Backlog:
    reached = max(landed.values(), key=lambda m: (m.version, m.last), default=None)
    first = (following.start or 0) if reached is None else reached.version + reached.last
    if first > table.version:
        return Backlog()
    steps = []
    if reached and reached.whole and not reached.last:
        if following.mirrors:
            return Backlog(obstacle="Its files have only partly landed.")
        try:
            steps = _difference(table.at(first), landed)
        except UsageError:
            return Backlog(obstacle=f"Its log no longer has version {first}.")
        first += 1
    if reached and following.skip_lost and not following.mirrors:
        first = max(first, min(table.log.versions, default=first))
    found = _from_commits(table, first, {**landed, **_offsets_of(steps)}, following)
    steps += found.steps
    return Backlog(steps if found.obstacle else _to_the_end(table, steps), found.obstacle)


def _from_commits(
    table: ExternalTable, first: int, known: dict[str, DeltaOffset], following: StreamOptions
) -> Backlog:
    commits: list[Commit] = []
    for version in range(first, table.version + 1):
        if (commit := table.commit(version)) is None:
            way = " `failOnDataLoss=false` would skip it." * bool(known and not commits)
            return Backlog(obstacle=f"Its log no longer has version {version}.{way}")
        commits.append(commit)
    found, history = Backlog(), MetadataHistory(table, commits)
    for commit in commits:
        if _is_skipped(commit, following):
            continue
        if obstacle := _obstacle(table, commit, history, following):
            return replace(found, obstacle=obstacle)
        steps = _steps(table, commit, known, following)
        steps = _ended([step for step in steps if not _stands(known.get(step.offset.path))])
        found.steps += steps
        known |= _offsets_of(steps)
    return found


def _is_skipped(commit: Commit, following: StreamOptions) -> bool:
    if following.feed or not commit.removes:
        return False
    return following.skip_changes or (following.skip_deletes and not commit.adds)


def _obstacle(
    table: ExternalTable, commit: Commit, history: MetadataHistory, following: StreamOptions
) -> str:
    if commit.removes and not (following.feed or following.repeat_changes):
        return f"Version {commit.version} changes rows. `skipChangeCommits` would skip it."
    read = feed_actions(commit) if following.feed else commit.adds
    if not all(map(table.holds, read)):
        return f"Files of version {commit.version} have been vacuumed."
    return history.obstacle(commit, feed=following.feed, has_rows=bool(read))


def _steps(
    table: ExternalTable, commit: Commit, known: Mapping[str, DeltaOffset], following: StreamOptions
) -> list[CommitFile]:
    offset = DeltaOffset(table.id, "", commit.version, False, "all")
    if following.feed:
        return [
            CommitFile(
                file, replace(offset, path=f"{file.path}@{offset.version}{change or ''}"), change
            )
            for file, change in changes_of(table, commit)
        ]

    def name(path: str) -> str:
        """A file that is added again gives its rows again, and they do not replace the first."""
        again = not following.mirrors and known.get(path, offset).version < offset.version
        return f"{path}@{offset.version}" if again else path

    files = map(table.file, commit.adds)
    return [
        CommitFile(file, replace(offset, path=name(file.path), rows=_rows(file))) for file in files
    ]


def _to_the_end(table: ExternalTable, steps: list[CommitFile]) -> list[CommitFile]:
    if steps and steps[-1].offset.version == table.version:
        return steps
    file = ExternalFile(LOG, 0, table.log.modified_ms(table.version) or 0, {})
    return [
        *steps,
        CommitFile(file, DeltaOffset(table.id, LOG, table.version, False, None, last=True)),
    ]


def _offsets_of(steps: list[CommitFile]) -> dict[str, DeltaOffset]:
    return {step.offset.path: step.offset for step in steps}


def _difference(table: ExternalTable, landed: Mapping[str, DeltaOffset]) -> list[CommitFile]:
    """Rows are taken back first, so that none stands twice in between."""
    files = table.files()
    gone = {path for path, offset in landed.items() if _stands(offset)} - {f.path for f in files}
    offset = DeltaOffset(table.id, "", table.version, True, None)
    steps = [
        CommitFile(ExternalFile(path, 0, 0, {}), replace(offset, path=path))
        for path in sorted(gone)
    ]
    for file in files:
        if file.path not in landed or landed[file.path].rows != _rows(file):
            steps.append(CommitFile(file, replace(offset, path=file.path, rows=_rows(file))))
    return _ended(steps)


def _ended(steps: list[CommitFile]) -> list[CommitFile]:
    return steps[:-1] + [
        replace(step, offset=replace(step.offset, last=True)) for step in steps[-1:]
    ]


def _stands(offset: DeltaOffset | None) -> bool:
    return offset is not None and offset.rows is not None


def _rows(file: ExternalFile) -> str:
    return sha256(file.deleted).hexdigest()[:16] if file.deleted else "all"
