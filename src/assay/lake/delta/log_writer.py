"""Writes a journal entry's changes to the Delta logs, as the Delta protocol describes.

Each commit is a function of the entry and has the version that the entry names, so writing it
again after a crash does no harm. delta-rs cannot change a schema, add files and remove files in
one version, so it only makes the checkpoints.
"""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from pyspark.sql.types import DataType, TimestampNTZType, TimestampType

from assay.errors import UsageError
from assay.far_times import FarTime
from assay.lake.damage import DamagedCommitError
from assay.lake.delta import protocol
from assay.lake.delta.log_files import (
    Action,
    LogFiles,
    commit_info,
    encoded,
    last_checkpoint,
    log_path,
    read_actions,
)
from assay.lake.delta.snapshot import DeltaSnapshot
from assay.lake.journal.journal import Change, Entry
from assay.lake.state import Bound, DataFile, TableState
from assay.lake.store import Store
from assay.storage import buckets
from assay.storage.path import StoragePath

if TYPE_CHECKING:
    from deltalake import DeltaTable

CHECKPOINT_EVERY = 100

# Other `delta.` properties ask for table features that Assay's files do not use.
_HONOURED = ("delta.logRetentionDuration", "delta.deletedFileRetentionDuration")
# Another tool may set these, as they ask nothing of a writer that only adds and removes files.
_KEPT = (
    *("delta.enableChangeDataFeed", "delta.enableDeletionVectors", "delta.checkpoint"),
    *("delta.autoOptimize.", "delta.dataSkipping", "delta.targetFileSize", "delta.tuneFileSizes"),
    *("delta.isolationLevel", "delta.enableExpiredLogCleanup", "delta.setTransactionRetention"),
)


def commit(store: Store, entry: Entry, change: Change) -> bool:
    """False if another tool has taken the version."""
    table = change.table
    path = log_path(table.location, table.version)
    if not store.exists(path):
        if last_checkpoint(store, table.location) >= table.version:
            return True  # it was written, and another tool has cleaned up the log since
        if store.put_if_absent(path, encoded(_actions(store, entry, change))):
            return True
    try:
        info = commit_info(read_actions(store, path))
    except DamagedCommitError:
        repair(store, entry, change)
        info = commit_info(read_actions(store, path))
    return (info.get("assayEntry"), info.get("timestamp")) == (entry.number, _moment(entry))


def repair(store: Store, entry: Entry, change: Change) -> bool:
    """Write a commit again if its file is damaged. True if it was."""
    path = log_path(change.table.location, change.table.version)
    try:
        read_actions(store, path)
    except DamagedCommitError:
        store.put(path, encoded(_actions(store, entry, change)))
        return True
    return False


def opened(folder: StoragePath, version: int | None = None) -> "DeltaTable":
    from deltalake import DeltaTable

    url = folder.url()
    return DeltaTable(url, version=version, storage_options=buckets.delta_options(url))


def checkpoint(store: Store, table: TableState) -> None:
    from deltalake.exceptions import DeltaError

    if last_checkpoint(store, table.location) < table.version:
        try:
            opened(store.at(table.location), table.version).create_checkpoint()
        except DeltaError as error:
            raise OSError(f"The log of {table.name} got no checkpoint: {error}") from error


def path_of(table: TableState, uri: str) -> str:
    """A file's path in the lake, from its path in the log."""
    return f"{table.location}/{unquote(uri)}"


def partition_value(value: Any) -> str | None:
    """As the Delta protocol spells it."""
    if isinstance(value, datetime | FarTime) and value.tzinfo:
        utc = value.astimezone(timezone.utc).replace(tzinfo=None)
        return utc.isoformat(timespec="microseconds") + "Z"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)


def _moment(entry: Entry) -> int:
    return int(entry.written_at.timestamp() * 1000)


def _actions(store: Store, entry: Entry, change: Change) -> Iterator[Action]:
    table = change.table
    moment, data_change = _moment(entry), not change.rearranged
    yield {
        "commitInfo": {
            "timestamp": moment,
            "operation": "WRITE" if data_change else "OPTIMIZE",
            "operationParameters": {},
            "engineInfo": "Assay",
            "assayEntry": entry.number,
            "assayUpdate": entry.stamp.update,
        }
    }
    if change.redefined:
        yield from _redefinition(store, table, moment)
    for path in change.removed_rows:
        removal = {"path": uri_of(table, path), "deletionTimestamp": moment}
        yield {"remove": {**removal, "dataChange": data_change}}
    for file in table.files_of():
        yield {
            "add": {
                "path": uri_of(table, file.path),
                "partitionValues": file.partition,
                "size": file.size,
                "modificationTime": moment,
                "dataChange": data_change,
                "stats": json.dumps(statistics(table, file)),
            }
        }


def uri_of(table: TableState, path: str) -> str:
    return quote(path.removeprefix(table.location + "/"), safe="/=")


def _redefinition(store: Store, table: TableState, moment: int) -> Iterator[Action]:
    """What other tools have turned on stays on, so the version before is read from the log."""
    logged, had, theirs = None, None, {}
    if table.version:
        try:
            before = DeltaSnapshot(LogFiles(store, table.location), table.version - 1)
            logged, theirs = before.protocol, before.properties
            had = protocol.before_lowering(logged, before.log)
        except UsageError as error:
            raise OSError(error.message) from error
    if (needed := protocol.raised(had, table.visible_schema())) != logged:
        yield {"protocol": needed}
    kept = {key: value for key, value in theirs.items() if key.startswith(_KEPT)}
    yield {"metaData": _metadata(table, moment, kept)}


def _metadata(table: TableState, moment: int, kept: dict[str, str]) -> Action:
    definition = table.definition
    own = {
        key: value
        for key, value in definition.properties.items()
        if key in _HONOURED or not key.lower().startswith("delta.")
    }
    return {
        "id": table.id,
        "name": table.name,
        "description": definition.comment,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": definition.columns,
        "partitionColumns": definition.partition_by,
        "configuration": kept | own,
        "createdTime": moment,
    }


def statistics(table: TableState, file: DataFile) -> Action:
    types = {f.name: f.dataType for f in table.visible_schema() if f.name not in file.partition}
    bounded = [name for name in types if name in file.low]
    return {
        "numRecords": file.rows,
        "minValues": {name: _bound(file.low[name], types[name], 0) for name in bounded},
        "maxValues": {name: _bound(file.high[name], types[name], 999) for name in bounded},
        "nullCount": {name: file.nulls[name] for name in types if name in file.nulls},
    }


def _bound(value: Bound, data_type: DataType, round_up: int) -> Bound:
    """Delta keeps times to the millisecond, so they are rounded outward."""
    if not isinstance(data_type, TimestampType | TimestampNTZType):
        return value
    moment = datetime.fromisoformat(str(value))
    moment += min(timedelta(microseconds=round_up), datetime.max - moment)
    zone = "Z" if isinstance(data_type, TimestampType) else ""
    return moment.isoformat(timespec="milliseconds") + zone
