"""`event_log()`: the journal in the shape of Lakeflow's event log, for its monitoring queries."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from assay.lake.journal.journal import Entry, RowCounts
from assay.lake.state import TableState
from assay.logical.columns import EVENTS
from assay.project.names import Namespace

COLUMNS = """
    id STRING,
    sequence STRUCT<control_plane_seq_no: BIGINT>,
    origin STRUCT<pipeline_id: STRING, pipeline_name: STRING, update_id: STRING, flow_id: STRING,
        flow_name: STRING, dataset_name: STRING, batch_id: BIGINT>,
    timestamp TIMESTAMP,
    message STRING,
    level STRING,
    maturity_level STRING,
    error STRUCT<fatal: BOOLEAN, exceptions: ARRAY<STRUCT<class_name: STRING, message: STRING>>>,
    details STRING,
    event_type STRING
"""

_Event = tuple[str, str, dict[str, Any], TableState | None]


def events(entries: Iterable[Entry], namespace: Namespace) -> Iterator[dict[str, Any]]:
    """Only what was published is in the journal, so a failed update leaves no event."""
    number = 0
    pipeline = f"{namespace.catalog}.{namespace.schema}"
    for update, grouped in groupby(entries, lambda entry: entry.stamp.update):
        own = list(grouped)
        for kind, message, details, table in _of_update(own, namespace):
            number += 1
            name = namespace.shorten(table.name) if table else None
            yield {
                "id": f"{update}-{number}",
                "sequence": {"control_plane_seq_no": number},
                "origin": {
                    "pipeline_id": pipeline,
                    "pipeline_name": pipeline,
                    "update_id": str(update),
                    "flow_id": table and table.id,
                    "flow_name": name,
                    "dataset_name": name,
                    "batch_id": table and update,
                },
                "timestamp": own[0].stamp.clock,
                "message": message,
                "level": "INFO",
                "maturity_level": "STABLE",
                "details": json.dumps({kind: details}),
                "event_type": kind,
            }


def _of_update(entries: list[Entry], namespace: Namespace) -> Iterator[_Event]:
    stamp = entries[0].stamp
    yield (
        "user_action",
        f"assay {stamp.command}",
        {"action": "START", "user_name": stamp.user},
        None,
    )
    yield "create_update", f"Update {stamp.update} started.", {"cause": "USER_ACTION"}, None
    for entry in entries:
        tables = {change.table.name: change.table for change in entry.changes}
        for counts in entry.accounts:
            table, name = tables.get(counts.table), namespace.shorten(counts.table)
            if table:
                yield (
                    "flow_definition",
                    f"Flow '{name}' defined.",
                    _definition(table, namespace),
                    table,
                )
                yield (
                    "flow_progress",
                    f"Flow '{name}' has COMPLETED.",
                    _progress(counts, table, name),
                    table,
                )
    yield "update_progress", f"Update {stamp.update} is COMPLETED.", {"state": "COMPLETED"}, None


def _definition(table: TableState, namespace: Namespace) -> dict[str, Any]:
    read = sorted({key for flow in table.flows.values() for key in flow.positions})
    return {
        "output_dataset": namespace.shorten(table.name),
        "input_datasets": [
            {"name": namespace.shorten(key.removeprefix("table:"))}
            for key in read
            if key.startswith("table:")
        ],
        "flow_type": "APPEND" if table.kind == "streaming table" else "MATERIALIZED_VIEW",
        "schema": [
            {"name": field.name, "data_type": field.dataType.simpleString().upper()}
            for field in table.visible_schema()
        ],
    }


def _progress(counts: RowCounts, table: TableState, name: str) -> dict[str, Any]:
    metrics = {"num_output_rows": counts.written}
    if EVENTS in table.parts:
        metrics = {"num_upserted_rows": counts.written, "num_deleted_rows": counts.removed}
    drops = {expectation.rule for expectation in counts.rules if expectation.action == "drop"}
    dropped = sum(
        n for reason, n in counts.reasons.items() if any(f",{d}," in f",{reason}," for d in drops)
    )
    expectations = [
        {"name": r.rule, "dataset": name, "passed_records": r.passed, "failed_records": r.failed}
        for r in counts.rules
    ]
    quality = {"dropped_records": dropped, "expectations": expectations}
    return {"status": "COMPLETED", "metrics": metrics, "data_quality": quality}
