"""Reads an external Delta table: one that another tool writes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from assay.errors import UnsupportedError, UsageError
from assay.lake.delta import deletion_vectors, schemas
from assay.lake.delta.commit_times import CommitTimes
from assay.lake.delta.log_files import Action, LogFiles, commit_info, of_kind
from assay.lake.delta.snapshot import DeltaSnapshot
from assay.lake.parquet.reader import ParquetReader
from assay.lake.parquet.rebase import CalendarError
from assay.lake.store import Store
from assay.project.storage import Storage, is_url, split_url
from assay.storage.file_system import storage_path
from assay.storage.path import StoragePath

_READER_VERSION = 3
_READABLE = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck"),
    # Some writers list these whether or not a column has the type, which is refused by itself.
    *("variantType", "variantType-preview", "variantShredding", "variantShredding-preview"),
}
_MERGED_ROWS = ("numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted")


@dataclass(frozen=True)
class ExternalFile:
    path: str
    """Below the table's folder, unless it is absolute."""
    size: int
    modified_ms: int
    partition: Mapping[str, str | None]
    """The log's texts, by physical name."""
    deleted: bytes = field(default=b"", repr=False)
    """Its deletion vector, with a bit set for each deleted row. Empty if it has none."""
    only: bytes | None = field(default=None, repr=False)
    """If it is given, a bit is set for each row that may be read."""


class Commit:
    """Without the files that it only rewrote, as compaction does."""

    def __init__(self, version: int, actions: list[Action]) -> None:
        self.version = version
        self.adds, self.removes = (
            [file for file in of_kind(actions, kind) if file.get("dataChange", True)]
            for kind in ("add", "remove")
        )
        self.recorded = of_kind(actions, "cdc")
        """The files of the change feed, if the writer made any."""
        self.metadata = next(iter(of_kind(actions, "metaData")), None)
        self._info = commit_info(actions)

    @property
    def merged_nothing(self) -> bool:
        """Such a MERGE may have copied rows to new files, and has no changes to record."""
        counts = self._info.get("operationMetrics") or {}
        is_merge = self._info.get("operation") == "MERGE"
        return is_merge and all(str(counts.get(name)) == "0" for name in _MERGED_ROWS)


class ExternalTable:
    """As of one version."""

    def __init__(
        self, folder: str, version: int | None = None, log: LogFiles | None = None
    ) -> None:
        self.folder = folder
        self.log = log or LogFiles(Store(Storage(folder)), folder)
        self._snapshot = DeltaSnapshot(self.log, version)
        self._require_readable(self._snapshot.protocol)
        self.version, self.metadata = self._snapshot.version, self._snapshot.metadata
        self.id = str(self.metadata["id"])
        self.schema = schemas.schema_of(self.metadata, folder)
        self.mapping = schemas.mapping_of(self.metadata)
        if self.mapping not in ("none", "name", "id"):
            raise UnsupportedError(
                f"The column mapping `{self.mapping}` of {folder} is not supported."
            )
        self.times = CommitTimes(self._snapshot)
        self._vector_file: tuple[str, bytes] = ("", b"")

    @cached_property
    def columns(self) -> dict[str, schemas.Column]:
        return schemas.columns_of(self.schema, self.mapping)

    def at(self, version: int) -> "ExternalTable":
        return self if version == self.version else ExternalTable(self.folder, version, self.log)

    def files(self) -> list[ExternalFile]:
        files = map(self.file, self._snapshot.adds())
        return sorted(files, key=lambda file: (file.modified_ms, file.path))

    def commit(self, version: int) -> Commit | None:
        """None once the log has been cleaned of it."""
        if (actions := self.log.commit(version)) is None:
            return None
        for protocol in of_kind(actions, "protocol"):
            self._require_readable(protocol)
        return Commit(version, actions)

    def file(self, action: Action) -> ExternalFile:
        return ExternalFile(
            unquote(action["path"]),
            action.get("size") or 0,
            action.get("modificationTime") or 0,
            action.get("partitionValues") or {},
            self._deleted(action) if action.get("deletionVector") else b"",
        )

    def removed_files(self, commit: Commit) -> list[ExternalFile]:
        """Some writers leave out their partitions, which the version before has."""
        files = [*map(self.file, commit.removes)]
        if all(action.get("partitionValues") is not None for action in commit.removes):
            return files
        adds = DeltaSnapshot(self.log, commit.version - 1).adds()
        partitions = {unquote(add["path"]): add.get("partitionValues") or {} for add in adds}
        return [replace(f, partition=partitions[f.path]) for f in files if f.path in partitions]

    def holds(self, action: Action) -> bool:
        """False once its file or its deletion vector has been vacuumed."""
        vector = action.get("deletionVector")
        paths = filter(None, [unquote(action["path"]), vector and deletion_vectors.path_of(vector)])
        return all(self._at(path).find() for path in paths)

    def _at(self, path: str) -> StoragePath:
        return storage_path(place_of(self.folder, path))

    def _require_readable(self, protocol: Action) -> None:
        if (version := protocol["minReaderVersion"]) > _READER_VERSION:
            raise UnsupportedError(
                f"The Delta reader version {version} of {self.folder} is not supported."
            )
        if unknown := sorted(set(protocol.get("readerFeatures") or ()) - _READABLE):
            raise UnsupportedError(
                f"The Delta feature `{'`, `'.join(unknown)}` of {self.folder} is not supported."
            )

    def _deleted(self, action: Action) -> bytes:
        vector = action["deletionVector"]
        try:
            path = deletion_vectors.path_of(vector)
            rows = deletion_vectors.deleted_rows(vector, self._read_vectors(path) if path else None)
        except (OSError, ValueError) as error:
            cause = f"the deletion vector of {action['path']}: {error}"
            raise self.log.unreadable(cause) from None
        records = json.loads(action.get("stats") or "{}").get("numRecords") or 0
        deleted = np.zeros(max(records, int(rows.max(initial=0)) + 1), bool)
        deleted[rows] = True
        return np.packbits(deleted).tobytes()

    def _read_vectors(self, path: str) -> bytes:
        """One file holds those of a commit's many data files."""
        if self._vector_file[0] != path:
            if (data := self._at(path).read()) is None:
                raise FileNotFoundError(f"{path} is missing")
            self._vector_file = path, data
        return self._vector_file[1]


def has_feed(metadata: Action) -> bool:
    properties = metadata.get("configuration") or {}
    return str(properties.get("delta.enableChangeDataFeed")).lower() == "true"


def has_log(folder: str) -> bool:
    return storage_path("_delta_log", folder).exists()


def place_of(folder: str, path: str) -> str:
    """Where a file of the table's log is. A shallow clone names files outside its own folder."""
    local = path.startswith(("file:", "/"))
    if not is_url(folder) and (local or not is_url(path)):
        return str(Path(folder, path.removeprefix("file:")))
    if is_url(folder) and not local:
        bucket, key = split_url(path if is_url(path) else f"{folder}/{path}")
        own = split_url(folder)[0]
        if _plain(bucket) == _plain(own):
            return f"{own}/{key}"
    # Its writer would otherwise choose what is read with our credentials.
    raise UnsupportedError(
        f"The Delta table {folder} has files in another store or bucket than its log.",
        hint="Read the table that it was cloned from, or a deep clone.",
    )


def read_data(place: str, rows: int) -> Iterator[pa.RecordBatch]:
    """The rows of a data file, so many at a time."""
    with storage_path(place).open_for_arrow() as file:
        try:
            yield from ParquetReader(file).batches(rows)
        except (OSError, pa.ArrowException, CalendarError) as error:
            raise UsageError(
                f"The data file {place} cannot be read: {str(error).strip()}",
                hint="If it is damaged, have the table's owner restore it.",
            ) from error


def _plain(bucket: str) -> str:
    return bucket.replace("s3a://", "s3://").replace("abfss://", "abfs://")
