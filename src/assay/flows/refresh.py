"""Chooses what each flow must do. `assay plan` shows the choice, and `assay run` follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from zoneinfo import ZoneInfo

from assay.lake.change_feed import Changes
from assay.lake.state import FlowState
from assay.logical.clock import Dependence
from assay.logical.scans import Leaf
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.fingerprints.code import why_outdated
from assay.pipeline.shapes import Form


class Strategy(Enum):
    SKIP = "skip"
    APPEND = "append"
    """Run the query on new rows, and take back what came of removed ones."""
    GROUPS = "incremental"
    """Run the query on the groups that changed."""
    WHOLE = "full"


@dataclass(frozen=True)
class Step:
    flow: str
    strategy: Strategy
    why: str


@dataclass(frozen=True)
class Situation:
    """What has changed around a flow since it last ran."""

    state: FlowState | None
    changes: Callable[[Leaf], Changes]
    mostly_changed: Callable[[Leaf], bool]
    in_order: Callable[[Sequence[Leaf]], bool]
    """Whether their new rows all arrived after their old ones."""
    describe: Callable[[Leaf], str]
    now: datetime
    time_zone: str
    refreshing: bool = False
    retrying: bool = False
    reshaped: bool = False
    """The table's columns or partitions differ from the stored ones."""


def choose(flow: CompiledFlow, situation: Situation) -> Step:
    if situation.state is None:
        strategy, why = Strategy.WHOLE, "it has not run yet"
    elif situation.refreshing:
        strategy, why = Strategy.WHOLE, "a full refresh was asked for"
    elif flow.version is not None:
        strategy, why = Strategy.WHOLE, f"there is a snapshot {flow.version}"
    elif flow.flow.once and not situation.state.code:
        strategy, why = Strategy.WHOLE, "its rows must be made again"
    elif flow.flow.once:
        strategy, why = Strategy.SKIP, "it runs once"
    elif flow.shape.form is Form.ROWS:
        strategy, why = _for_stream(flow, situation)
    else:
        strategy, why = _for_view(flow, situation, situation.state)
    if situation.retrying and strategy is not Strategy.WHOLE and not flow.takes_snapshots:
        strategy = Strategy.APPEND if flow.shape.form is Form.ROWS else Strategy.WHOLE
        why = "its quarantine is judged again"
    return Step(flow.name, strategy, why)


def _for_stream(flow: CompiledFlow, situation: Situation) -> tuple[Strategy, str]:
    leaf = max(flow.shape.followed, key=situation.changes)
    changes, name = situation.changes(leaf), situation.describe(leaf)
    if changes is Changes.NONE:
        return Strategy.SKIP, "nothing is new"
    if changes is Changes.RESET:
        return Strategy.WHOLE, f"{name} is made anew"
    return Strategy.APPEND, _changed(name, changes)


def _for_view(flow: CompiledFlow, situation: Situation, state: FlowState) -> tuple[Strategy, str]:
    if why := why_outdated(flow, state):
        return Strategy.WHOLE, why
    if _clock_moved(flow, situation, state):
        return Strategy.WHOLE, "it depends on the clock"
    for leaf in flow.shape.looked_up:
        if situation.changes(leaf):
            reason = f", and {flow.shape.why_whole}" if flow.shape.why_whole else ""
            return Strategy.WHOLE, f"{situation.describe(leaf)} has changed{reason}"
    if situation.reshaped:
        return Strategy.WHOLE, "its columns have changed"
    if not any(map(situation.changes, flow.shape.followed)):
        return Strategy.SKIP, "nothing has changed"
    if busy := next(filter(situation.mostly_changed, flow.shape.driving), None):
        return Strategy.WHOLE, f"most of {situation.describe(busy)} is new, so that is cheaper"
    strategy, why = _for_stream(flow, situation)
    if flow.shape.pivot and flow.shape.pivot.deduplicates and not _only_later(flow, situation):
        return Strategy.WHOLE, f"{why}, which may change which of its duplicates came first"
    return Strategy.GROUPS if strategy is Strategy.APPEND else strategy, why


def _only_later(flow: CompiledFlow, situation: Situation) -> bool:
    leaves = flow.shape.driving
    return max(map(situation.changes, leaves)) is Changes.APPENDED and situation.in_order(leaves)


def _changed(name: str, changes: Changes) -> str:
    return f"{name} has {'new' if changes is Changes.APPENDED else 'new and removed'} rows"


def _clock_moved(flow: CompiledFlow, situation: Situation, state: FlowState) -> bool:
    if flow.clock is Dependence.NONE or state.clock is None:
        return False
    if flow.clock is Dependence.ALWAYS:
        return state.clock != situation.now
    try:
        zone = ZoneInfo(situation.time_zone)
    except (KeyError, ValueError):  # an offset such as +02:00, which only Spark knows
        return state.clock != situation.now
    return state.clock.astimezone(zone).date() != situation.now.astimezone(zone).date()
