"""Updates one flow of a table: lands its sources, and runs its query as far as it must."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from secrets import token_hex

from assay.connectors.contract import Split
from assay.execution.context import ExecutionContext
from assay.execution.drop_duplicates import key_parts
from assay.execution.expectations import has_open_windows
from assay.execution.lost_values import count_lost
from assay.execution.query import FlowRun
from assay.execution.removal import clear, of_flow, retract
from assay.flows.append import stream
from assay.flows.append.reset_not_allowed import shielded
from assay.flows.cdc import snapshot_versions, snapshots
from assay.flows.context import PlanningContext, TableStatus, source_changes
from assay.flows.incremental import refresh_groups
from assay.flows.landing import ingest, source_read
from assay.flows.refresh import Strategy, choose
from assay.flows.watermarks import late_rows, watermarks
from assay.lake import expiry
from assay.lake.change_feed import ChangeFeed, Changes
from assay.lake.journal.journal import Mode
from assay.lake.state import FlowState
from assay.logical import columns
from assay.logical.scans import Scan
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledFlow, FlowKind
from assay.pipeline.fingerprints.code import stamped, version
from assay.pipeline.resolve.binder import lake_rows
from assay.pipeline.source_reads import OpenRead
from assay.repair import retry, set_aside

MODES: dict[Strategy, Mode] = {
    Strategy.APPEND: "append",
    Strategy.INCREMENTAL: "incremental",
    Strategy.FULL: "full",
}


@dataclass
class FlowUpdate:
    context: ExecutionContext
    flow: CompiledFlow
    table_status: TableStatus
    planning: PlanningContext
    mode: Mode | None = None
    """None if it had nothing to do."""
    more: bool = False
    """It landed one slice of a backlog, and there are others."""
    _watermarks: dict[int, datetime] = field(default_factory=dict)

    def run(self) -> None:
        context, flow = self.context, self.flow
        before = context.table.flows.get(flow.name)
        if flow.flow.once and before and before.code and not self.table_status.refreshes(flow):
            if before.version != version():  # so that a later edit to it can be told
                self._store(stamped(before, flow))
            return
        if not flow.direct:
            self._keep_sources(before)
        state = before or FlowState()
        if (strategy := self._strategy()) is not Strategy.SKIP:
            state = self._follow(strategy, state)
            first = (
                self.table_status.stored is None or flow.name not in self.table_status.stored.flows
            )
            self.mode = "append" if first and flow.shape.kind is FlowKind.APPEND else self.mode
        sources = {
            key: ingest.source_state(context, read, kept=not flow.direct)
            for key, read in flow.reads.items()
        }
        self._store(stamped(state, flow).but(sources=sources))

    def _store(self, state: FlowState) -> None:
        table = self.context.table
        self.context.transaction.put(table.but(flows={**table.flows, self.flow.name: state}))

    @property
    def _retrying(self) -> bool:
        return self.planning.repair_plan.retried == self.context.compiled.name

    def _strategy(self) -> Strategy:
        context, flow = self.context, self.flow
        flow_status = self.planning.flow_status(
            context.compiled,
            flow,
            self.table_status.stored,
            context.transaction.tables,
            source_changes(flow) if flow.direct else {},
            refreshing=self.table_status.refreshes(flow),
        )
        return choose(flow, flow_status).strategy

    def _keep_sources(self, before: FlowState | None) -> None:
        for key, state in before.sources.items() if before else ():
            if key not in self.flow.reads and state.listing:
                ingest.forget_kept(self.context, key)
        for read in self.flow.reads.values():
            if read.state and not read.state.kept:
                read.state = None  # a batch read that went straight into the table until now
            ingest.prepare_kept(self.context, read)
            for splits in () if read.unchanged else self._slices(read):
                ingest.keep(self.context, read, splits)
            set_aside.sort_out(self.context, columns.kept_from(read.key), self.planning.repair_plan)

    def _follow(self, strategy: Strategy, state: FlowState) -> FlowState:
        context, flow = self.context, self.flow
        feeds = self._feeds(state)
        if strategy is Strategy.APPEND and not self._can_append(feeds):
            strategy = Strategy.FULL
        refresh_key = flow.shape.refresh_key
        if (
            strategy is Strategy.INCREMENTAL
            and refresh_key
            and refresh_groups.lacks_groups(self._driving(feeds), refresh_key)
        ):
            strategy = Strategy.FULL
        if strategy is Strategy.FULL and not flow.takes_snapshots:
            self._clear()
            replayed = any(feed.changes() is Changes.RESET for feed in feeds.values())
            if flow.shape.kind is FlowKind.APPEND or replayed or self.table_status.rebuilt:
                late_rows.forget(context, flow.name)
                state = FlowState()
                feeds = self._feeds(state)
        self._watermarks = dict(state.watermarks)
        self.mode = "incremental" if context.compiled.cdc and state.positions else MODES[strategy]
        if strategy is Strategy.FULL and refresh_key:
            state = state.but(salt=self._salt())
        run: FlowRun = FlowRun(
            context, flow, lambda scan: self._whole(run, scan, feeds), salt=state.salt
        )
        if flow.direct:
            watermark = self._land(run, state.watermark)
        else:
            watermark = self._derive(run, strategy, feeds, state.watermark)
        if has_open_windows(flow):
            watermarks.judge_closed_windows(run, state.watermark, watermark)
        return state.but(
            positions={scan.key: context.transaction.number for scan in flow.inputs},
            clock=context.now,
            watermark=watermark,
            watermarks=self._watermarks,
            snapshot=None if flow.version is None else snapshot_versions.encoded(flow.version),
        )

    def _salt(self) -> str:
        """It outlasts a full refresh, as `plan --diff` pairs old and new rows by their groups."""
        stored = self.table_status.stored
        before = stored.flows.get(self.flow.name) if stored else None
        return before.salt if before and before.salt else token_hex(16)

    def _can_append(self, feeds: dict[str, ChangeFeed]) -> bool:
        """Rows are taken back by origin, so it cannot if one of them has none."""
        lost = stream.lost_origins(self._driving(feeds))
        return not lost and not (self._retrying and retry.lacks_origins(self.context, self.flow))

    def _land(self, run: FlowRun, watermark: datetime | None) -> datetime | None:
        if self._retrying:
            retry.judge_again(self.context, self.flow)
        for read in self.flow.reads.values():
            for splits in self._slices(read):
                watermark = ingest.land_directly(run, read, splits, watermark)
        return watermark

    def _derive(
        self,
        run: FlowRun,
        strategy: Strategy,
        feeds: dict[str, ChangeFeed],
        before: datetime | None,
    ) -> datetime | None:
        context, flow = self.context, self.flow
        written, appended = len(context.output), False
        self._mind_late_rows(run, feeds, before)
        if flow.takes_snapshots and context.compiled.cdc:
            snapshots.deliver_snapshot(run, context.compiled.cdc)
        elif flow.shape.kind is FlowKind.APPEND:
            again = retry.rejected_origins(context, flow) if self._retrying else []
            appended = stream.update_stream(run, self._driving(feeds), again)
        elif strategy is Strategy.INCREMENTAL and flow.shape.refresh_key:
            if not refresh_groups.compute_groups(run, feeds, flow.shape.refresh_key):
                self.mode = "full"
        else:
            refresh_groups.compute_full(run, feeds)
        output = context.output[written:]
        read = feeds if strategy is not Strategy.FULL else self._feeds(FlowState())
        count_lost(run, _new_rows_of(read), output)
        return watermarks.advance(
            replace(run, context=replace(context, late=None)),  # late rows, too, are measured
            _new_rows_of(feeds),
            before,
            self._watermarks,
            strict=self.planning.quarantines_late,
            output=output if appended else (),
        )

    def _mind_late_rows(
        self, run: FlowRun, feeds: dict[str, ChangeFeed], before: datetime | None
    ) -> None:
        context, name = self.context, self.flow.name
        if late_rows.listed(context, name) is not None:
            for feed in (feed for feed in feeds.values() if feed.removed_files()):
                late_rows.release(context, name, feed.removed_rows())
        context.late = None
        if self.planning.quarantines_late:
            late_rows.hold_back(run, _new_rows_of(feeds), before)
        context.late = late_rows.listed(context, name)

    def _feeds(self, state: FlowState) -> dict[str, ChangeFeed]:
        tables, owner, planning = (
            self.context.transaction.tables,
            self.context.compiled,
            self.planning,
        )
        stored = [scan for scan in self.flow.inputs if scan.kind not in ("journal", "past")]
        return {
            scan.key: shielded(
                owner, self.flow, planning.feed(scan, owner.name, state, tables), planning.lake
            )
            for scan in ([] if self.flow.direct else stored)
        }

    def _driving(self, feeds: dict[str, ChangeFeed]) -> dict[str, ChangeFeed]:
        return {scan.key: feeds[scan.key] for scan in self.flow.shape.driving if scan.key in feeds}

    def _whole(self, run: FlowRun, scan: Scan, feeds: dict[str, ChangeFeed]) -> Relation:
        if scan.kind in ("source", "table"):
            return scan.fitted(run.in_time(scan, feeds[scan.key].rows()))
        return lake_rows(
            scan, self.planning.lake, self.context.transaction.tables, self.planning.namespace
        )

    def _clear(self) -> None:
        context, tag = self.context, columns.flow_tag(self.flow.name)
        if not self.planning.allow_loss:
            journal = self.planning.lake.journal
            expiry.refuse_replay(
                journal, self.table_status.stored, context.transaction.tables, self.flow.name
            )
        for part in key_parts(context, tag):
            clear(context, part)
        for part in (context.output_part, columns.QUARANTINE):
            if all(file.span(columns.FLOW) == (tag, tag) for file in context.table.files_of(part)):
                clear(context, part)
        retract(context, of_flow(tag))
        if not context.table.rows():
            context.transaction.put(context.table.but(identities={}))

    def _slices(self, read: OpenRead) -> list[Sequence[Split]]:
        """A landing table commits a backlog slice by slice, unless it replaces its rows."""
        at_once = (
            self.context.compiled.needs or not read.request.streaming or self.table_status.rebuilt
        )
        cut = list(source_read.slices(read.splits))
        self.more |= not at_once and len(cut) > 1
        return cut if at_once else cut[:1]


def _new_rows_of(feeds: dict[str, ChangeFeed]) -> Callable[[Scan], Relation]:
    return lambda scan: feeds[scan.key].new_rows(feeds[scan.key].new_files())
