"""A read of a Delta table by its path, as a source."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from hashlib import sha256

import numpy as np
import pyarrow as pa
from pyspark.sql.types import LongType, StringType, StructField, StructType, TimestampType

from assay.connectors.contract import (
    RECORD,
    SPLIT,
    Discovery,
    Held,
    Reading,
    Receipt,
    Source,
    Split,
)
from assay.connectors.delta.rows import FileRows, arrow_type, plain
from assay.connectors.delta.stream import (
    LOG,
    Backlog,
    CommitFile,
    DeltaOffset,
    StreamOptions,
    backlog,
)
from assay.errors import UpdateError, UsageError
from assay.lake.delta.external_table import ExternalTable, place_of

_FEED = (
    StructField("_change_type", StringType()),
    StructField("_commit_version", LongType()),
    StructField("_commit_timestamp", TimestampType()),
)
_COLUMNS = f"/{LOG}/columns"
"""Ends the name of the offset that lists the columns which have landed, by their physical paths."""
_AT_VERSION = re.compile(r"@\d+[a-z]*$")
_REFRESH = "A full refresh reads the table again."


@dataclass(frozen=True)
class DeltaSource(Source):
    """It sees the table as of one version, so that its columns and files agree."""

    spelt: str
    folder: str
    version: int
    columns: StructType
    mapping: str
    following: StreamOptions
    streaming: bool
    time_zone: str

    moves_records = True

    def discover(self, landed: Mapping[str, str]) -> Discovery:
        table = ExternalTable(self.folder, self.version)
        stored = {name: json.loads(offset) for name, offset in landed.items() if offset}
        # If the read has been given another path, the names that have landed start with the old.
        listed = next((name for name in stored if name.endswith(_COLUMNS)), self.spelt + _COLUMNS)
        had = stored.pop(listed, {})
        offsets = {name: DeltaOffset(**offset) for name, offset in stored.items()}
        found = backlog(table, {offset.path: offset for offset in offsets.values()}, self.following)
        if found.obstacle and not self.streaming:
            raise UsageError(f"The changes of {self.spelt} cannot be read. {found.obstacle}")
        has = {path: column.name.lower() for path, column in table.columns.items()}
        lost = [name for path, name in had.items() if has.get(path) != name]
        if lost and found.steps and not _replaces_all(offsets, found.steps):
            cause = f"Its column `{lost[0]}` was dropped or renamed after it had landed."
            found = Backlog(obstacle=cause)
        names = {offset.path: name for name, offset in offsets.items()}
        return Discovery(
            [*self._splits(table, found.steps, names)],
            [Held(self.spelt, f"{found.obstacle} {_REFRESH}")] if found.obstacle else [],
            [(listed, json.dumps(has))] if self.streaming and found.steps and has != had else [],
        )

    def schema(
        self, splits: Sequence[Split], known: StructType | None, *, thorough: bool = False
    ) -> StructType:
        current: StructType = plain(self.columns)
        if self.following.feed:
            current = StructType([*current, *_FEED])
        if lost := [name for name in (known.names if known else ()) if name not in current.names]:
            raise UsageError(
                f"{self.spelt} no longer has the column `{lost[0]}`, which has landed from it.",
                hint=_REFRESH,
            )
        return current

    def read(self, splits: Sequence[Split], schema: StructType) -> Iterator[Reading]:
        for index, split in enumerate(splits):
            step: CommitFile = split.detail
            feed = self._feed_values(step) if self.following.feed else {}
            records = 0
            for columns in self._batches(step) if step.offset.rows is not None else ():
                rows = len(next(iter(columns.values())))
                columns |= {name: pa.repeat(value, rows) for name, value in feed.items()}
                columns[SPLIT] = pa.array(np.full(rows, index, np.int32))
                columns[RECORD] = pa.array(np.arange(records + 1, records + rows + 1))
                records += rows
                yield pa.record_batch(columns)
            # A data file never changes, so its name and its deletions tell its content.
            digest = sha256(f"{step.offset.path} {step.offset.rows}".encode()).hexdigest()[:32]
            yield Receipt(index, records, step.offset.text(), digest)

    def local_path(self, name: str) -> str:
        return place_of(self.folder, _AT_VERSION.sub("", name.removeprefix(f"{self.spelt}/")))

    def _splits(
        self, table: ExternalTable, steps: list[CommitFile], names: Mapping[str, str]
    ) -> Iterator[Split]:
        changed = None if self.streaming else self._last_change(table)
        for step in steps:
            if self.following.feed:
                moment = table.times.of(step.offset.version) or step.file.modified_ms
                step = replace(step, committed_ms=moment)
            yield Split(
                names.get(step.offset.path, f"{self.spelt}/{step.offset.path}"),
                step.file.size,
                datetime.fromtimestamp((changed or step.file.modified_ms) / 1000, timezone.utc),
                detail=step,
            )

    def _last_change(self, table: ExternalTable) -> int | None:
        """A batch is read again after any commit, as one may change rows and leave the files.

        A bucket's clock, or a copy, gives two commits the same time.
        """
        moment = table.log.modified_ms(self.version)
        return moment and moment + self.version % 1000

    def _feed_values(self, step: CommitFile) -> dict[str, pa.Scalar]:
        values = (step.change, step.offset.version, step.committed_ms * 1000)
        return {
            field.name: pa.scalar(value, arrow_type(field.dataType))
            for field, value in zip(_FEED, values, strict=True)
            if value is not None
        }

    def _batches(self, step: CommitFile) -> Iterator[dict[str, pa.Array]]:
        place = place_of(self.folder, step.file.path)
        stored = self.columns if step.change else StructType([*self.columns, _FEED[0]])
        try:
            yield from FileRows(stored, self.mapping, self.time_zone).batches(place, step.file)
        except (OSError, pa.ArrowException) as error:
            raise UpdateError(f"A file of {self.spelt} cannot be read: {place}: {error}") from error


def _replaces_all(landed: Mapping[str, DeltaOffset], steps: list[CommitFile]) -> bool:
    standing = {offset.path for offset in landed.values() if offset.rows is not None}
    return standing <= {step.offset.path for step in steps}
