"""Chooses what each flow must do. `assay plan` shows the choice, and `assay run` follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from zoneinfo import ZoneInfo

from assay.lake.change_feed import Changes
from assay.lake.state import FlowState
from assay.logical.clock import Dependence
from assay.logical.scans import Scan
from assay.pipeline.compiled import CompiledFlow, FlowKind
from assay.pipeline.fingerprints.code import why_outdated


class Strategy(Enum):
    SKIP = "skip"
    APPEND = "append"
    """Run the query on new rows, and take back what came of removed ones."""
    INCREMENTAL = "incremental"
    """Run the query on the groups that changed."""
    FULL = "full"


@dataclass(frozen=True)
class Refresh:
    flow: str
    strategy: Strategy
    why: str


@dataclass(frozen=True)
class FlowStatus:
    """What has changed around a flow since it last ran."""

    state: FlowState | None
    changes: Callable[[Scan], Changes]
    mostly_changed: Callable[[Scan], bool]
    in_order: Callable[[Sequence[Scan]], bool]
    """Whether their new rows all arrived after their old ones."""
    describe: Callable[[Scan], str]
    now: datetime
    time_zone: str
    refreshing: bool = False
    retrying: bool = False
    reshaped: bool = False
    """The table's columns or partitions differ from the stored ones."""


def choose(flow: CompiledFlow, flow_status: FlowStatus) -> Refresh:
    if flow_status.state is None:
        strategy, why = Strategy.FULL, "it has not run yet"
    elif flow_status.refreshing:
        strategy, why = Strategy.FULL, "a full refresh was asked for"
    elif flow.version is not None:
        strategy, why = Strategy.FULL, f"there is a snapshot {flow.version}"
    elif flow.flow.once and not flow_status.state.code:
        strategy, why = Strategy.FULL, "its rows must be made again"
    elif flow.flow.once:
        strategy, why = Strategy.SKIP, "it runs once"
    elif flow.shape.kind is FlowKind.APPEND:
        strategy, why = _for_stream(flow, flow_status)
    else:
        strategy, why = _for_view(flow, flow_status, flow_status.state)
    if flow_status.retrying and strategy is not Strategy.FULL and not flow.takes_snapshots:
        strategy = Strategy.APPEND if flow.shape.kind is FlowKind.APPEND else Strategy.FULL
        why = "its quarantine is judged again"
    return Refresh(flow.name, strategy, why)


def _for_stream(flow: CompiledFlow, flow_status: FlowStatus) -> tuple[Strategy, str]:
    scan = max(flow.shape.followed, key=flow_status.changes)
    changes, name = flow_status.changes(scan), flow_status.describe(scan)
    if changes is Changes.NONE:
        return Strategy.SKIP, "nothing is new"
    if changes is Changes.RESET:
        return Strategy.FULL, f"{name} is made anew"
    return Strategy.APPEND, _changed(name, changes)


def _for_view(
    flow: CompiledFlow, flow_status: FlowStatus, state: FlowState
) -> tuple[Strategy, str]:
    if why := why_outdated(flow, state):
        return Strategy.FULL, why
    if _clock_moved(flow, flow_status, state):
        return Strategy.FULL, "it depends on the clock"
    for scan in flow.shape.looked_up:
        if flow_status.changes(scan):
            reason = f", and {flow.shape.why_full}" if flow.shape.why_full else ""
            return Strategy.FULL, f"{flow_status.describe(scan)} has changed{reason}"
    if flow_status.reshaped:
        return Strategy.FULL, "its columns have changed"
    if not any(map(flow_status.changes, flow.shape.followed)):
        return Strategy.SKIP, "nothing has changed"
    if busy := next(filter(flow_status.mostly_changed, flow.shape.driving), None):
        return Strategy.FULL, f"most of {flow_status.describe(busy)} is new, so that is cheaper"
    strategy, why = _for_stream(flow, flow_status)
    if (
        flow.shape.refresh_key
        and flow.shape.refresh_key.deduplicates
        and not _only_later(flow, flow_status)
    ):
        return Strategy.FULL, f"{why}, which may change which of its duplicates came first"
    return Strategy.INCREMENTAL if strategy is Strategy.APPEND else strategy, why


def _only_later(flow: CompiledFlow, flow_status: FlowStatus) -> bool:
    scans_in = flow.shape.driving
    return max(map(flow_status.changes, scans_in)) is Changes.APPENDED and flow_status.in_order(
        scans_in
    )


def _changed(name: str, changes: Changes) -> str:
    return f"{name} has {'new' if changes is Changes.APPENDED else 'new and removed'} rows"


def _clock_moved(flow: CompiledFlow, flow_status: FlowStatus, state: FlowState) -> bool:
    if flow.clock is Dependence.NONE or state.clock is None:
        return False
    if flow.clock is Dependence.ALWAYS:
        return state.clock != flow_status.now
    try:
        zone = ZoneInfo(flow_status.time_zone)
    except (KeyError, ValueError):  # an offset such as +02:00, which only Spark knows
        return state.clock != flow_status.now
    return state.clock.astimezone(zone).date() != flow_status.now.astimezone(zone).date()
