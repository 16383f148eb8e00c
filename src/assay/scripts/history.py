"""A table's history, as Delta Lake shows it, and RESTORE."""

from typing import Any

from pyspark.sql import DataFrame

from assay.execution.input_rows import restore_files
from assay.execution.removal import overwrite_files
from assay.lake import time_travel
from assay.lake.journal.journal import Change, Entry
from assay.lake.state import TableState
from assay.lake.transaction import Transaction
from assay.logical import build, columns
from assay.scripts import adhoc_dataset, targets
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Restore

_HISTORY = """version bigint, timestamp timestamp, userId string, userName string, operation string,
    operationParameters map<string, string>, job string, notebook string, clusterId string,
    readVersion bigint, isolationLevel string, isBlindAppend boolean,
    operationMetrics map<string, string>, userMetadata string, engineInfo string"""
_DETAIL = """format string, id string, name string, description string, location string,
    createdAt timestamp, lastModified timestamp, partitionColumns array<string>,
    clusteringColumns array<string>, numFiles bigint, sizeInBytes bigint,
    properties map<string, string>"""


def history(house: Lakehouse, table: TableState, limit: int | None) -> DataFrame:
    rows = [_version(entry, change) for entry, change in reversed(_commits(house, table))]
    return house.session.createDataFrame(rows[:limit], _HISTORY)


def detail(house: Lakehouse, table: TableState) -> DataFrame:
    times = [entry.stamp.clock for entry, _ in _commits(house, table)]
    definition, files = table.definition, table.files_of()
    row: tuple[Any, ...] = (
        *(
            "delta",
            table.id,
            table.name,
            definition.comment,
            house.lake.store.locate(table.location),
        ),
        *(times[0], times[-1], list(definition.partition_by), []),
        *(len(files), sum(file.size for file in files), properties_of(table)),
    )
    return house.session.createDataFrame([row], _DETAIL)


def properties_of(table: TableState) -> dict[str, str]:
    return {k: v for k, v in table.definition.properties.items() if not k.startswith("assay.")}


def restore(house: Lakehouse, asked: Restore) -> DataFrame:
    with house.scope.action():
        now = targets.for_change(house, asked.target)
        then = time_travel.table_as_of(house.lake, now.name, asked.version, asked.timestamp)
        if then.id != now.id:
            raise AnalysisError(f"That version is of an earlier table named {asked.target}.")
        house.publish("RESTORE", lambda transaction: _put_back(house, transaction, now, then))
    had, has = ({file.path: file.size for file in table.files_of()} for table in (now, then))
    removed, restored = had.keys() - has.keys(), has.keys() - had.keys()
    metrics = {
        "table_size_after_restore": sum(has.values()),
        "num_of_files_after_restore": len(has),
        "num_removed_files": len(removed),
        "num_restored_files": len(restored),
        "removed_files_size": sum(had[path] for path in removed),
        "restored_files_size": sum(has[path] for path in restored),
    }
    return counts(house, metrics)


def counts(house: Lakehouse, values: dict[str, int]) -> DataFrame:
    schema = ", ".join(f"{name} bigint" for name in values)
    return house.session.createDataFrame([tuple(values.values())], schema)


def _put_back(
    house: Lakehouse, transaction: Transaction, now: TableState, then: TableState
) -> None:
    """Checkpoints do not go back, as in Spark."""
    flow = adhoc_dataset.batch_flow(house, build.empty(then.visible_schema()))
    with adhoc_dataset.writing_to(
        house, transaction, now.but(definition=then.definition), flow, "full"
    ) as context:
        overwrite_files(context, adhoc_dataset.rows_and_quarantine(now))
        time_travel.require_files(transaction.store, then, then.files_of(columns.QUARANTINE))
        restore_files(context, then.files_of())
        context.add(columns.QUARANTINE, then.files_of(columns.QUARANTINE))
        for part in (columns.ROWS, columns.QUARANTINE):
            transaction.note(now.name, part, reset=transaction.number)
    adhoc_dataset.count_as_version(transaction, now.name)


def _commits(house: Lakehouse, table: TableState) -> list[tuple[Entry, Change]]:
    changes = time_travel.changes_to(house.lake, table.name)
    return [
        (entry, change)
        for entry, change in changes
        if change.commits and change.table.id == table.id
    ]


def _version(entry: Entry, change: Change) -> tuple[Any, ...]:
    stamp, table = entry.stamp, change.table
    other = (
        "OPTIMIZE"
        if change.rearranged
        else "RESTORE"
        if stamp.command.startswith("restore")
        else "WRITE"
    )
    metrics = {
        "numOutputRows": sum(a.written for a in entry.accounts if a.table == table.name),
        "numFiles": len(table.files_of()),
        **stamp.settings.get("metrics", {}),
    }
    return (
        *(table.version, stamp.clock, None, stamp.user, stamp.settings.get("operation", other), {}),
        *(None, None, None, table.version - 1 if table.version else None, "Serializable"),
        *(not change.removed_rows, {key: str(value) for key, value in metrics.items()}),
        *(None, "Assay"),
    )
