"""Looks up what has changed around a flow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from assay.engine.engine import Engine
from assay.flows.append.reset_not_allowed import is_shielded
from assay.flows.refresh import FlowStatus
from assay.lake.change_feed import ChangeFeed, Changes, came_in_order
from assay.lake.lake import Lake
from assay.lake.state import FlowState, TableState, rows_in
from assay.logical import columns
from assay.logical.scans import Scan
from assay.pipeline.compiled import CompiledFlow, CompiledTable
from assay.project.names import Namespace
from assay.repair.plan import RepairPlan

# Below this, either way is quick, and replacing groups disturbs the tables that follow less.
_MANY_ROWS = 100_000


@dataclass(frozen=True)
class PlanningContext:
    lake: Lake
    engine: Engine
    namespace: Namespace
    now: datetime
    repair_plan: RepairPlan = field(default_factory=RepairPlan)
    allow_loss: bool = False
    quarantines_late: bool = False

    def feed(
        self, scan: Scan, owner: str, state: FlowState | None, tables: Mapping[str, TableState]
    ) -> ChangeFeed:
        """The stored rows behind a scan. A source's are kept by the table that reads it."""
        position = state.positions.get(scan.key, 0) if state else 0
        if scan.kind == "source":
            return ChangeFeed(
                self.lake.store, tables[owner], columns.kept_from(scan.name), position
            )
        part = columns.QUARANTINE if scan.kind == "quarantine" else columns.ROWS
        return ChangeFeed(self.lake.store, tables[scan.name], part, position)

    def flow_status(
        self,
        table: CompiledTable,
        flow: CompiledFlow,
        stored: TableState | None,
        tables: Mapping[str, TableState],
        expected: Mapping[str, Changes],
        *,
        refreshing: bool,
    ) -> FlowStatus:
        """`expected` are changes, by scan key, that will be made before this flow runs."""
        state = stored.flows.get(flow.name) if stored else None

        def changes(scan: Scan) -> Changes:
            coming = expected.get(scan.key, Changes.NONE)
            if scan.kind == "journal":
                position = state.positions.get(scan.key, 0) if state else 0
                return Changes.RESET if self.lake.snapshot.number > position else Changes.NONE
            if (table.name if scan.kind == "source" else scan.name) not in tables:
                return coming
            feed = self.feed(scan, table.name, state, tables)
            found = max(coming, feed.changes())
            if found is Changes.RESET and is_shielded(table, flow, feed, self.lake):
                return Changes.APPENDED
            return found

        def mostly_changed(scan: Scan) -> bool:
            if changes(scan) is Changes.NONE or expected.get(scan.key):
                return False
            feed = self.feed(scan, table.name, state, tables)
            changed = feed.count_new(feed.new_files()) + rows_in(feed.removed_files())
            return changed > max(_MANY_ROWS, rows_in(feed.files()) // 2)

        def in_order(scans_in: Sequence[Scan]) -> bool:
            stored = (scan for scan in scans_in if scan.kind == "source" or scan.name in tables)
            return came_in_order([self.feed(scan, table.name, state, tables) for scan in stored])

        def describe(scan: Scan) -> str:
            if scan.kind == "source":
                return str(flow.reads[scan.name].request)
            name = self.namespace.shorten(scan.name)
            return {"table": name, "quarantine": f"quarantine({name})"}.get(scan.kind, f"{name}()")

        old, new = stored.definition if stored else table.definition, table.definition
        return FlowStatus(
            state=state,
            changes=changes,
            mostly_changed=mostly_changed,
            in_order=in_order,
            describe=describe,
            now=self.now,
            time_zone=self.engine.conf["spark.sql.session.timeZone"],
            refreshing=refreshing,
            retrying=self.repair_plan.retried == table.name,
            reshaped=(old.columns, old.partition_by) != (new.columns, new.partition_by),
        )


def source_changes(flow: CompiledFlow) -> dict[str, Changes]:
    """What landing will do, by scan key."""
    return {
        f"source:{key}": Changes.APPENDED if read.request.streaming else Changes.RESET
        for key, read in flow.reads.items()
        if not read.unchanged
    }


@dataclass(frozen=True)
class TableStatus:
    """What the lake has of a table, and what this update is to do with that."""

    stored: TableState | None
    relanded: bool
    rebuilt: bool

    def refreshes(self, flow: CompiledFlow) -> bool:
        """A table that depends on a refreshed one is rebuilt, but reads no source again."""
        return self.relanded or (self.rebuilt and flow.replayable)
