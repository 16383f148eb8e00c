"""The versions that a user's function gives with its snapshots. The last one is stored."""

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from assay.errors import CodeError
from assay.lake.state import FlowState
from assay.logical.tree import Relation
from assay.pipeline.records import Flow

_READERS = {
    "int": int,
    "float": float,
    "str": str,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def next_query(flow: Flow, state: FlowState | None) -> tuple[Relation, Any] | None:
    """A flow's query, with its version if it is the next of a function's snapshots."""
    if flow.cdc is None or flow.cdc.snapshots is None:
        return flow.query(), None
    last = _decoded(state.snapshot) if state and state.snapshot else None
    found = flow.cdc.snapshots(last)
    if found is None:
        return None
    version = found[1]
    if type(version).__name__ not in _READERS:
        raise CodeError(f"A snapshot's version is a number, a text or a time, not {version!r}.")
    if last is not None and (type(version) is not type(last) or not version > last):
        raise CodeError(f"Snapshot versions must rise, but {version!r} came after {last!r}.")
    return found


def encoded(version: Any) -> str:
    return json.dumps([type(version).__name__, str(version)])


def _decoded(text: str) -> Any:
    kind, value = json.loads(text)
    return _READERS[kind](value)  # type: ignore[operator]
