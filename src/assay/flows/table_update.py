"""Updates one table in a draft: runs each flow, settles what they wrote, and closes its account."""

from dataclasses import dataclass, field
from uuid import uuid4

from assay.errors import located
from assay.execution import unique
from assay.execution.context import Work
from assay.execution.removal import clear
from assay.execution.type_widening import widen
from assay.flows.cdc import apply, snapshots
from assay.flows.cdc.erased_values import forget_erased
from assay.flows.context import Surroundings
from assay.flows.flow_update import MODES, FlowUpdate
from assay.lake import layout
from assay.lake.journal.journal import Account
from assay.lake.state import TableState
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.columns import SEQUENCE
from assay.planner.compiler import Compiler
from assay.repair import set_aside
from assay.repair.plan import landed_parts


@dataclass
class TableUpdate:
    work: Work
    compiler: Compiler
    around: Surroundings
    flows: list[FlowUpdate] = field(default_factory=list)

    def run(self) -> Account | None:
        """None if there was nothing to do."""
        work, compiled = self.work, self.work.compiled
        standing = self.compiler.standing(compiled.name)
        self._define(standing.stored)
        if standing.relanded:
            self._clear_all()
        if compiled.capture:
            work.draft.note(compiled.name, columns.EVENTS, columns=compiled.capture.events.json())
        if standing.stored and compiled.keeps_rows:
            parts = (
                columns.ROWS,
                columns.removed_from(columns.ROWS),
                columns.QUARANTINE,
                columns.EVENTS,
            )
            widen(work, standing.stored, *parts)
        for flow in compiled.flows:
            self.flows.append(FlowUpdate(work, flow, standing, self.around))
            with located(flow.flow.place), self.compiler.session.conf.overridden(flow.flow.conf):
                self.flows[-1].run()
        if work.sink in landed_parts(work.table):
            set_aside.sort_out(work, work.sink, self.around.mending)
        set_aside.close_orders(work)
        self._settle()
        forget_erased(work)
        modes = [mode for mode in MODES.values() if any(flow.mode == mode for flow in self.flows)]
        if not modes and not work.tally.read and not work.tally.removed:
            return None
        gained = work.table.rows() - (standing.stored.rows() if standing.stored else 0)
        return work.tally.account(
            compiled.name, modes[-1] if modes else "incremental", compiled.checks, gained
        )

    @property
    def more(self) -> bool:
        return any(flow.more for flow in self.flows)

    @property
    def took_snapshot(self) -> bool:
        """Its function of snapshots must be asked for another."""
        return any(flow.flow.version is not None for flow in self.flows)

    def _usual_location(self) -> str:
        draft, compiled = self.work.draft, self.work.compiled
        if compiled.dataset.private:
            return layout.private_location(compiled.name, draft.tables.values())
        return layout.table_location(compiled.name, draft.tables.values(), draft.store.schemas)

    def _define(self, stored: TableState | None) -> None:
        draft, compiled, mending = self.work.draft, self.work.compiled, self.around.mending
        table = stored or TableState(
            name=compiled.name,
            id=str(uuid4()),
            location=compiled.dataset.location or self._usual_location(),
            kind=compiled.kind,
            definition=compiled.definition,
        )
        reads_lake = any(leaf.kind == "table" for flow in compiled.flows for leaf in flow.inputs)
        aside = [entry for entry in table.set_aside if entry.id != mending.brought_back]
        if added := mending.put_aside.get(compiled.name):
            aside = [*(entry for entry in aside if entry.id != added.id), added]
        draft.put(
            table.but(
                kind=compiled.kind,
                layer=compiled.layer,
                landing=not compiled.needs and not reads_lake,
                private=compiled.dataset.private,
                definition=compiled.definition,
                set_aside=tuple(aside),
            )
        )

    def _clear_all(self) -> None:
        """The list of inputs stays, so that files which land again keep their landing times."""
        work = self.work
        for part in work.table.parts.keys() - {columns.INPUTS}:
            clear(work, part)
        parts = {name: part for name, part in work.table.parts.items() if name != columns.EVENTS}
        work.draft.put(work.table.but(flows={}, identities={}, parts=parts))

    def _settle(self) -> None:
        work, compiled = self.work, self.work.compiled
        if compiled.capture:
            is_new = [call("==", column(columns.ENTRY), build.long(work.draft.number))]
            taken = [update.flow for update in self.flows if update.flow.version is not None]
            is_new += [
                call("==", column(SEQUENCE), snapshots.version_of(work, flow)) for flow in taken
            ]
            apply.apply_changes(work, compiled.capture, build.all_of(is_new))
        elif compiled.dataset.unique:
            unique.settle(work, compiled.dataset.unique)
        elif compiled.flows:
            work.draft.put(work.table.but(unique=""))
