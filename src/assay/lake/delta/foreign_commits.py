"""Finds out what other tools have committed to our Delta tables."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from assay.errors import UsageError
from assay.lake import layout
from assay.lake.delta import log_writer
from assay.lake.delta.log_files import commit_info, last_checkpoint, log_path, read_actions
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.logical.schemas import parse_schema

# Tables with these features may still be written with plain `add` and `remove` actions.
_HARMLESS_FEATURES = {
    *("appendOnly", "invariants", "timestampNtz", "vacuumProtocolCheck", "v2Checkpoint"),
    *("deletionVectors", "changeDataFeed", "domainMetadata", "checkConstraints"),
    *("generatedColumns", "columnMapping", "identityColumns", "variantType"),
}


@dataclass(frozen=True)
class ForeignChanges:
    """A Delta table that is not as Assay left it."""

    version: int
    files: dict[str, DataFile]
    """What it holds now, by path, without statistics."""
    harm: str
    """What was changed beyond the layout of its files, if anything."""
    plain: bool
    """Its rows are those of its Parquet files, and its columns are ours."""


def is_ahead(store: Store, table: TableState) -> bool:
    """Old commits may have been cleaned up, but only those before a checkpoint."""
    return (
        store.exists(log_path(table.location, table.version + 1))
        or last_checkpoint(store, table.location) > table.version
    )


def next_entry(store: Store, table: TableState) -> int:
    """The journal entry behind the table's next Delta version, or 0 if that is another tool's.

    A copy of the lake may have written to a table that lies outside it, and counts as such a tool.
    """
    if layout.lies_outside(table):
        return 0
    actions = read_actions(store, log_path(table.location, table.version + 1))
    return int(commit_info(actions).get("assayEntry", 0))


def inspect(store: Store, table: TableState, first: int) -> ForeignChanges:
    """`first` is the first version that is not ours.

    delta-rs reads the table, so that `assay verify` has a second opinion of the logs that we write.
    """
    from deltalake.exceptions import DeltaError

    try:
        delta = log_writer.opened(store.at(table.location))
        added = pa.table(delta.get_add_actions(flatten=False)).to_pylist()
    except DeltaError as error:
        raise UsageError(
            f"Another tool has written to {store.locate(table.location)}, "
            f"and its log cannot be read: {error}",
            hint=f"Delete the log's files from version {first} on, or restore a backup.",
        ) from error
    commits = [
        read_actions(store, log_path(table.location, version))
        for version in range(first, delta.version() + 1)
    ]
    actions = [action for commit in commits for action in commit or ()]
    files = {file.path: file for file in (_file(table, add) for add in added)}
    redefined = _redefinition(table, delta)
    masked = any(action.get("add", {}).get("deletionVector") for action in actions)
    same_files = files.keys() == {file.path for file in table.files_of()}
    moves = (action[kind] for action in actions for kind in ("add", "remove") if kind in action)
    rewritten = None in commits or any(move.get("dataChange", True) for move in moves)
    harm = "rows" if masked or (rewritten and not same_files) else ""
    return ForeignChanges(
        delta.version(), files, redefined or harm, plain=not redefined and not masked
    )


def _file(table: TableState, add: dict[str, Any]) -> DataFile:
    return DataFile(
        path=log_writer.path_of(table, add["path"]),
        size=add["size_bytes"],
        rows=add["num_records"] or 0,
        partition={
            name: log_writer.partition_value((add.get("partition") or {}).get(name))
            for name in table.definition.partition_by
        },
    )


def _redefinition(table: TableState, delta: Any) -> str:
    metadata, protocol = delta.metadata(), delta.protocol()
    theirs = parse_schema(delta.schema().to_json())
    if theirs.simpleString() != table.visible_schema().simpleString():
        return "columns"
    if tuple(metadata.partition_columns) != table.definition.partition_by:
        return "partitions"
    settings = metadata.configuration
    if (
        set(protocol.writer_features or ()) - _HARMLESS_FEATURES
        or settings.get("delta.columnMapping.mode", "none") != "none"
        or settings.get("delta.appendOnly") == "true"
        or any(key.startswith("delta.constraints.") for key in settings)
    ):
        return "table features"
    return ""
