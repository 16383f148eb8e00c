"""Updates one flow of a table: lands its sources, and runs its query as far as it must."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from secrets import token_hex

from assay.connectors.contract import Piece
from assay.execution.context import Work
from assay.execution.drop_duplicates import key_parts
from assay.execution.expectations import has_open_windows
from assay.execution.lost_values import count_lost
from assay.execution.query import FlowRun
from assay.execution.removal import clear, of_flow, retract
from assay.flows.append import stream
from assay.flows.append.reset_not_allowed import shielded
from assay.flows.cdc import snapshot_versions, snapshots
from assay.flows.context import Standing, Surroundings, source_changes
from assay.flows.incremental import views
from assay.flows.landing import ingest, source_read
from assay.flows.refresh import Strategy, choose
from assay.flows.watermarks import late_rows, watermarks
from assay.lake import expiry
from assay.lake.change_feed import Changes, Feed
from assay.lake.journal.journal import Mode
from assay.lake.state import FlowState
from assay.logical import columns
from assay.logical.scans import Leaf
from assay.logical.tree import Relation
from assay.pipeline.binder import lake_rows
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.fingerprints.code import stamped, version
from assay.pipeline.shapes import Form
from assay.pipeline.source_reads import OpenRead
from assay.repair import retry, set_aside

MODES: dict[Strategy, Mode] = {
    Strategy.APPEND: "append",
    Strategy.GROUPS: "incremental",
    Strategy.WHOLE: "full",
}


@dataclass
class FlowUpdate:
    work: Work
    flow: CompiledFlow
    standing: Standing
    around: Surroundings
    mode: Mode | None = None
    """None if it had nothing to do."""
    more: bool = False
    """It landed one slice of a backlog, and there are others."""
    _watermarks: dict[int, datetime] = field(default_factory=dict)

    def run(self) -> None:
        work, flow = self.work, self.flow
        before = work.table.flows.get(flow.name)
        if flow.flow.once and before and before.code and not self.standing.refreshes(flow):
            if before.version != version():  # so that a later edit to it can be told
                self._store(stamped(before, flow))
            return
        if not flow.direct:
            self._keep_sources(before)
        state = before or FlowState()
        if (strategy := self._strategy()) is not Strategy.SKIP:
            state = self._follow(strategy, state)
            first = self.standing.stored is None or flow.name not in self.standing.stored.flows
            self.mode = "append" if first and flow.shape.form is Form.ROWS else self.mode
        sources = {
            key: ingest.source_state(work, read, kept=not flow.direct)
            for key, read in flow.reads.items()
        }
        self._store(stamped(state, flow).but(sources=sources))

    def _store(self, state: FlowState) -> None:
        table = self.work.table
        self.work.draft.put(table.but(flows={**table.flows, self.flow.name: state}))

    @property
    def _retrying(self) -> bool:
        return self.around.mending.retried == self.work.compiled.name

    def _strategy(self) -> Strategy:
        work, flow = self.work, self.flow
        situation = self.around.situation(
            work.compiled,
            flow,
            self.standing.stored,
            work.draft.tables,
            source_changes(flow) if flow.direct else {},
            refreshing=self.standing.refreshes(flow),
        )
        return choose(flow, situation).strategy

    def _keep_sources(self, before: FlowState | None) -> None:
        for key, state in before.sources.items() if before else ():
            if key not in self.flow.reads and state.listing:
                ingest.forget_kept(self.work, key)
        for read in self.flow.reads.values():
            if read.state and not read.state.kept:
                read.state = None  # a batch read that went straight into the table until now
            ingest.prepare_kept(self.work, read)
            for pieces in () if read.unchanged else self._slices(read):
                ingest.keep(self.work, read, pieces)
            set_aside.sort_out(self.work, columns.kept_from(read.key), self.around.mending)

    def _follow(self, strategy: Strategy, state: FlowState) -> FlowState:
        work, flow = self.work, self.flow
        feeds = self._feeds(state)
        if strategy is Strategy.APPEND and not self._can_append(feeds):
            strategy = Strategy.WHOLE
        pivot = flow.shape.pivot
        if (
            strategy is Strategy.GROUPS
            and pivot
            and views.lacks_groups(self._driving(feeds), pivot)
        ):
            strategy = Strategy.WHOLE
        if strategy is Strategy.WHOLE and not flow.takes_snapshots:
            self._clear()
            replayed = any(feed.changes() is Changes.RESET for feed in feeds.values())
            if flow.shape.form is Form.ROWS or replayed or self.standing.rebuilt:
                late_rows.forget(work, flow.name)
                state = FlowState()
                feeds = self._feeds(state)
        self._watermarks = dict(state.watermarks)
        self.mode = "incremental" if work.compiled.capture and state.positions else MODES[strategy]
        if strategy is Strategy.WHOLE and pivot:
            state = state.but(salt=self._salt())
        run: FlowRun = FlowRun(
            work, flow, lambda leaf: self._whole(run, leaf, feeds), salt=state.salt
        )
        if flow.direct:
            watermark = self._land(run, state.watermark)
        else:
            watermark = self._derive(run, strategy, feeds, state.watermark)
        if has_open_windows(flow):
            watermarks.judge_closed_windows(run, state.watermark, watermark)
        return state.but(
            positions={leaf.key: work.draft.number for leaf in flow.inputs},
            clock=work.now,
            watermark=watermark,
            watermarks=self._watermarks,
            snapshot=None if flow.version is None else snapshot_versions.encoded(flow.version),
        )

    def _salt(self) -> str:
        """It outlasts a full refresh, as `plan --diff` pairs old and new rows by their groups."""
        stored = self.standing.stored
        before = stored.flows.get(self.flow.name) if stored else None
        return before.salt if before and before.salt else token_hex(16)

    def _can_append(self, feeds: dict[str, Feed]) -> bool:
        """Rows are taken back by origin, so it cannot if one of them has none."""
        lost = stream.lost_origins(self._driving(feeds))
        return not lost and not (self._retrying and retry.lacks_origins(self.work, self.flow))

    def _land(self, run: FlowRun, watermark: datetime | None) -> datetime | None:
        if self._retrying:
            retry.judge_again(self.work, self.flow)
        for read in self.flow.reads.values():
            for pieces in self._slices(read):
                watermark = ingest.land_directly(run, read, pieces, watermark)
        return watermark

    def _derive(
        self, run: FlowRun, strategy: Strategy, feeds: dict[str, Feed], before: datetime | None
    ) -> datetime | None:
        work, flow = self.work, self.flow
        written, appended = len(work.output), False
        self._mind_late_rows(run, feeds, before)
        if flow.takes_snapshots and work.compiled.capture:
            snapshots.deliver_snapshot(run, work.compiled.capture)
        elif flow.shape.form is Form.ROWS:
            again = retry.rejected_origins(work, flow) if self._retrying else []
            appended = stream.update_stream(run, self._driving(feeds), again)
        elif strategy is Strategy.GROUPS and flow.shape.pivot:
            if not views.compute_groups(run, feeds, flow.shape.pivot):
                self.mode = "full"
        else:
            views.compute_whole(run, feeds)
        output = work.output[written:]
        read = feeds if strategy is not Strategy.WHOLE else self._feeds(FlowState())
        count_lost(run, _new_rows_of(read), output)
        return watermarks.advance(
            replace(run, work=replace(work, late=None)),  # late rows, too, are measured
            _new_rows_of(feeds),
            before,
            self._watermarks,
            strict=self.around.quarantines_late,
            output=output if appended else (),
        )

    def _mind_late_rows(
        self, run: FlowRun, feeds: dict[str, Feed], before: datetime | None
    ) -> None:
        work, name = self.work, self.flow.name
        if late_rows.listed(work, name) is not None:
            for feed in (feed for feed in feeds.values() if feed.removed_files()):
                late_rows.release(work, name, feed.removed_rows())
        work.late = None
        if self.around.quarantines_late:
            late_rows.hold_back(run, _new_rows_of(feeds), before)
        work.late = late_rows.listed(work, name)

    def _feeds(self, state: FlowState) -> dict[str, Feed]:
        tables, owner, around = self.work.draft.tables, self.work.compiled, self.around
        stored = [leaf for leaf in self.flow.inputs if leaf.kind not in ("journal", "past")]
        return {
            leaf.key: shielded(
                owner, self.flow, around.feed(leaf, owner.name, state, tables), around.lake
            )
            for leaf in ([] if self.flow.direct else stored)
        }

    def _driving(self, feeds: dict[str, Feed]) -> dict[str, Feed]:
        return {leaf.key: feeds[leaf.key] for leaf in self.flow.shape.driving if leaf.key in feeds}

    def _whole(self, run: FlowRun, leaf: Leaf, feeds: dict[str, Feed]) -> Relation:
        if leaf.kind in ("source", "table"):
            return leaf.fitted(run.in_time(leaf, feeds[leaf.key].rows()))
        return lake_rows(leaf, self.around.lake, self.work.draft.tables, self.around.namespace)

    def _clear(self) -> None:
        work, tag = self.work, columns.flow_tag(self.flow.name)
        if not self.around.allow_loss:
            journal = self.around.lake.journal
            expiry.refuse_replay(journal, self.standing.stored, work.draft.tables, self.flow.name)
        for part in key_parts(work, tag):
            clear(work, part)
        for part in (work.sink, columns.QUARANTINE):
            if all(file.span(columns.FLOW) == (tag, tag) for file in work.table.files_of(part)):
                clear(work, part)
        retract(work, of_flow(tag))
        if not work.table.rows():
            work.draft.put(work.table.but(identities={}))

    def _slices(self, read: OpenRead) -> list[Sequence[Piece]]:
        """A landing table commits a backlog slice by slice, unless it replaces its rows."""
        at_once = self.work.compiled.needs or not read.request.streaming or self.standing.rebuilt
        cut = list(source_read.slices(read.pieces))
        self.more |= not at_once and len(cut) > 1
        return cut if at_once else cut[:1]


def _new_rows_of(feeds: dict[str, Feed]) -> Callable[[Leaf], Relation]:
    return lambda leaf: feeds[leaf.key].new_rows(feeds[leaf.key].new_files())
