"""Stages the rows that a sink is due, so that they are published with the rest, or not at all."""

from collections.abc import Sequence
from datetime import datetime

from pyspark.sql.types import StructType

from assay.execution.context import Work
from assay.lake.change_feed import overlapping, scan
from assay.lake.state import DataFile, TableState
from assay.logical import build, clock, columns, keys
from assay.logical.build import alias, call, column, literal
from assay.logical.scans import Leaf, bind
from assay.logical.tree import Relation
from assay.pipeline.binder import lake_rows
from assay.pipeline.compiled import CompiledFlow
from assay.planner.workspace import Workspace
from assay.runner.sinks.finality import Windows, windows_of
from assay.runner.sinks.progress import OUTBOX, progress_of, unsent

_NTH, _SENT, _SENT_HASH = (columns.PREFIX + name for name in ("nth", "sent", "sent_hash"))


def fill_outbox(work: Work, workspace: Workspace) -> None:
    """Call it once the sink's flows have run."""
    draft, name, compiler = work.draft, work.compiled.name, workspace.compiler
    for flow in work.compiled.flows:
        before = draft.base.tables.get(name)
        if compiler.standing(name).refreshes(flow):
            draft.note(name, OUTBOX, reset=draft.number)
            before = None
        if windows := windows_of(work.compiled, flow, compiler):
            due = _closed(work, flow, windows, before, workspace)
        else:
            due = _gained(work, flow, before)
        if due is not None:
            stamps = {
                columns.ENTRY: build.long(draft.number),
                columns.FLOW: build.long(columns.flow_tag(flow.name)),
            }
            work.add(OUTBOX, work.spool(build.with_columns(due, stamps)).files)
    if work.table != draft.base.tables.get(name):  # tidying alone would make an update of nothing
        waiting = unsent(work.table, progress_of(draft.store, work.table))
        draft.swap(name, work.table.files_of(OUTBOX), waiting)


def _gained(work: Work, flow: CompiledFlow, before: TableState | None) -> Relation | None:
    """A row that was only computed again, or moved to another file, is not sent again."""
    tag = columns.flow_tag(flow.name)
    old = overlapping(before.files_of(), {columns.FLOW: (tag, tag)}) if before else []
    new = overlapping(work.table.files_of(), {columns.FLOW: (tag, tag)})
    if not (added := _without(new, old)):
        return None
    rows = _of_flow(work.rows_of(added), flow)
    if before is None or not (removed := _without(old, new)):
        return rows
    schema = work.table.visible_schema()
    gone = _of_flow(scan(work.draft.store, removed, before.stored_schema()), flow)
    gone = _fitted(gone, before.visible_schema(), schema)
    row_hash = keys.exact_hash(keys.comparables(schema, schema.names))
    sent = build.aggregate(gone, [alias(row_hash, _SENT_HASH)], [alias(build.count(), _SENT)])
    hashed = build.with_columns(rows, {keys.HASH: row_hash})
    arrival = [build.ordered(column(name)) for name in (columns.ENTRY, *columns.ORIGIN)]
    nth = build.over(call("row_number"), [column(keys.HASH)], arrival)
    same = call("==", column(keys.HASH), column(_SENT_HASH))
    paired = build.join(build.with_columns(hashed, {_NTH: nth}), sent, "left_outer", same)
    beyond = call(">", column(_NTH), call("coalesce", column(_SENT), build.long(0)))
    return build.select(build.where(paired, beyond), work.table.stored_schema().names)


def _closed(
    work: Work, flow: CompiledFlow, windows: Windows, before: TableState | None, space: Workspace
) -> Relation | None:
    """The sink's flow keeps the watermark up to which windows have been sent."""
    owner = work.draft.tables[windows.table]
    sent = before.flows[flow.name].watermark if before and flow.name in before.flows else None
    reached = max(filter(None, [sent, owner.flows[windows.flow].watermark]), default=None)
    state = work.table.flows[flow.name].but(watermark=reached)
    work.draft.put(work.table.but(flows={**work.table.flows, flow.name: state}))
    if reached is None or reached == sent:
        return None
    rows = _closing(scan(work.draft.store, owner.files_of(), owner.stored_schema()), sent, reached)
    if owner.name == work.compiled.name:
        return _of_flow(rows, flow)

    def rows_of(leaf: Leaf) -> Relation:
        if leaf.streaming:
            return leaf.fitted(rows)
        if leaf.kind == "source":
            part = columns.kept_from(leaf.name)
            return leaf.fitted(work.rows_of(work.table.files_of(part), part))
        return lake_rows(leaf, space.around.lake, work.draft.tables, space.around.namespace)

    output = bind(clock.set_clock(flow.plan, work.now, set(), landing=False), rows_of)
    return _fitted(output, flow.schema, work.table.stored_schema())


def _closing(rows: Relation, after: datetime | None, until: datetime) -> Relation:
    closes = column(columns.CLOSES)
    later = call(">", closes, literal(after)) if after else literal(True)
    return build.where(rows, build.all_of([later, call("<=", closes, literal(until))]))


def _without(files: Sequence[DataFile], others: Sequence[DataFile]) -> list[DataFile]:
    paths = {file.path for file in others}
    return [file for file in files if file.path not in paths]


def _of_flow(rows: Relation, flow: CompiledFlow) -> Relation:
    tag = build.long(columns.flow_tag(flow.name))
    return build.where(rows, call("==", column(columns.FLOW), tag))


def _fitted(rows: Relation, given: StructType, wanted: StructType) -> Relation:
    has = {name.lower() for name in given.names}
    values = {f: column(f.name) if f.name.lower() in has else literal(None) for f in wanted}
    return build.select(rows, [alias(build.cast(v, f.dataType), f.name) for f, v in values.items()])
