"""Computes one table again from its stored inputs, in a scratch lake, as of its last update."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from assay.execution.context import Work
from assay.flows.table_update import TableUpdate
from assay.lake.journal.journal import Stamp
from assay.lake.state import TableState
from assay.logical import columns
from assay.logical.clock import set_clock
from assay.logical.scans import Leaf, bind
from assay.logical.tree import Relation
from assay.operations.verify.stale_tables import is_stream
from assay.pipeline.binder import lake_rows, source_rows
from assay.pipeline.compiled import CompiledFlow, CompiledTable
from assay.planner.workspace import Workspace


def clock_of(stored: TableState, otherwise: datetime) -> datetime:
    return max((flow.clock for flow in stored.flows.values() if flow.clock), default=otherwise)


@contextmanager
def recomputed(workspace: Workspace, table: CompiledTable) -> Iterator[Work]:
    """The rows last as long as this does."""
    compiler, lake = workspace.compiler, workspace.around.lake
    stored = lake.snapshot.tables[table.name]
    now = clock_of(stored, workspace.around.now)
    around = replace(workspace.around, now=now, allow_loss=True)
    with lake.drafting(
        Stamp(update=lake.snapshot.update + 1, command="verify", clock=now)
    ) as draft:
        # A view is not rebuilt, as it would then take in the rows that it has quarantined as late.
        compiler.rebuilt = {table.name} if is_stream(table) else set()
        draft.put(_emptied(stored))
        compiler.tables = draft.tables
        work = Work(around.engine, draft, table, compiler.catalog.functions)
        try:
            with compiler.session.conf.overridden(table.dataset.conf):
                TableUpdate(work, compiler, around).run()
                yield work
        finally:
            compiler.tables, compiler.rebuilt = lake.snapshot.tables, set()
            draft.discard()


def with_rows(workspace: Workspace, work: Work, flow: CompiledFlow, plan: Relation) -> Relation:
    """A part of the flow's query, on all of its input."""
    around = workspace.around

    def rows(leaf: Leaf) -> Relation:
        if leaf.kind != "source":
            return lake_rows(leaf, around.lake, work.draft.tables, around.namespace)
        if flow.direct:
            return source_rows(leaf, flow.reads[leaf.name], around.engine)
        return leaf.fitted(around.feed(leaf, work.table.name, None, work.draft.tables).rows())

    return set_clock(bind(plan, rows), work.now, set(), landing=False)


def _emptied(stored: TableState) -> TableState:
    """No stored row may come through, not even one that no flow has written."""
    gone = (columns.ROWS, columns.removed_from(columns.ROWS))
    return stored.but(
        files=tuple(file for file in stored.files if file.part not in gone),
        flows={name: flow.but(code="") for name, flow in stored.flows.items()},
    )
