"""Removes the statistics and partition values of deleted files from a Delta log."""

import json
from collections.abc import Mapping, Set
from dataclasses import dataclass
from hashlib import sha256
from uuid import uuid4

import pyarrow as pa

from assay.lake.delta import log_writer
from assay.lake.delta.log_files import (
    Action,
    encoded,
    last_checkpoint,
    log_folder,
    log_path,
    read_actions,
)
from assay.lake.erased import erased_list
from assay.lake.parquet import footers
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.operations.erase import column_names
from assay.storage.path import TEMPORARY


@dataclass(frozen=True)
class CleanFiles:
    files: Mapping[str, DataFile]
    """The files that hold no erased row, by path. Some have no rows left."""
    erased_names: Set[str] = frozenset()

    def path(self, table: TableState, path: str) -> str | None:
        """The path to list a file under: its own, a placeholder, or None if it is empty."""
        if path in self.files:
            return path if self.files[path].rows else None
        if path.rpartition("/")[2].startswith(erased_list.ERASED_PREFIX):
            return path
        name = sha256(path.encode()).hexdigest()[:32]
        return f"{table.location}/{erased_list.ERASED_PREFIX}{name}.parquet"


def clean_log(store: Store, table: TableState, kept: CleanFiles) -> None:
    """Later versions are left alone, as another writer may be making a new table in this place."""
    folder = log_folder(table.location)
    later = log_path(table.location, table.version + 1).removesuffix(".json")
    if not store.exists(folder):
        return
    log_writer.checkpoint(store, table)
    for path in store.files_under(folder):
        if path.endswith((".crc", TEMPORARY)):  # a checksum file may list the table's files
            store.delete(path)
        elif later <= path < f"{folder}/:":  # the character after the digits
            continue
        elif path.endswith(".json"):
            actions = read_actions(store, path) or []
            if (clean := _clean_actions(table, actions, kept)) != actions:
                store.put(path, encoded(clean))
        elif path.endswith(".parquet"):
            rows = store.read_parquet(path)
            actions = rows.to_pylist(maps_as_pydicts="strict")
            if (clean := _clean_actions(table, actions, kept)) != actions:
                staged = f"{folder}/.{uuid4().hex}{TEMPORARY}"
                store.write_parquet(staged, pa.Table.from_pylist(clean, rows.schema))
                store.replace(staged, path)
    # The sizes that this file gave are those of the checkpoint before it was cleaned.
    store.put(f"{folder}/_last_checkpoint", _last_checkpoint(store, table))
    store.sync([folder])


def _last_checkpoint(store: Store, table: TableState) -> bytes:
    version = last_checkpoint(store, table.location)
    start = log_path(table.location, version).removesuffix("json") + "checkpoint."
    files = store.files_under(log_folder(table.location))
    parts = [path for path in files if path.startswith(start) and path.endswith(".parquet")]
    size = sum(footers.describe(store, path).rows for path in parts)
    several = {"parts": len(parts)} if len(parts) > 1 else {}
    return json.dumps({"version": version, "size": size, **several}).encode()


def _clean_actions(table: TableState, actions: list[Action], kept: CleanFiles) -> list[Action]:
    return [clean for action in actions if (clean := _clean_action(table, action, kept))]


def _clean_action(table: TableState, action: Action, kept: CleanFiles) -> Action | None:
    if (info := action.get("commitInfo")) and "assayEntry" not in info:
        return {"commitInfo": {**info, "operationParameters": {}}}  # the WHERE of a DELETE
    if about := action.get("metaData"):
        schema = column_names.schema_without(about["schemaString"], kept.erased_names)
        return {**action, "metaData": {**about, "schemaString": schema}}
    kind = next((kind for kind in ("add", "remove", "cdc") if action.get(kind)), None)
    if kind is None:
        return action
    listed = dict(action[kind])
    path = log_writer.path_of(table, listed["path"])
    if (listed_as := kept.path(table, path)) is None:
        return None
    file = kept.files.get(path)
    if file and listed.get("size") in (None, file.size):
        return action
    listed |= dict.fromkeys(listed.keys() & {"stats", "stats_parsed", "partitionValues_parsed"})
    if file:
        listed |= {"size": file.size, "stats": json.dumps({"numRecords": file.rows})}
    else:
        listed["path"] = log_writer.uri_of(table, listed_as)
        if listed.get("partitionValues"):
            listed["partitionValues"] = dict.fromkeys(listed["partitionValues"])
    return {**action, kind: listed}
