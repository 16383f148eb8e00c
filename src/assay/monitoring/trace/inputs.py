"""The stored rows of a flow's inputs: those that it read, and those that were quarantined first."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from pyspark.sql.types import StructType

from assay.execution.origins import OriginTracer, unmarked
from assay.lake.change_feed import Bounds, overlapping, read_files
from assay.lake.state import FlowState, TableState, position_key
from assay.logical import build, columns, keys
from assay.logical.build import alias, call, column, literal
from assay.logical.clock import set_clock
from assay.logical.scans import Scan, bind
from assay.logical.schemas import visible_schema
from assay.logical.tree import Expression, Relation
from assay.monitoring.published_code import compiled_table
from assay.monitoring.trace.bounds import within
from assay.pipeline.compiled import CompiledFlow, FlowKind
from assay.pipeline.resolve.binder import lake_rows
from assay.pipeline.script_tables import is_script_table
from assay.planner.workspace import Workspace

_VALUE = columns.PREFIX + "tag"
REJECTED_BY = columns.PREFIX + "rejected_by"
REJECTION = (*columns.ORIGIN, columns.REASON, REJECTED_BY)


@dataclass(frozen=True)
class FlowInputs:
    workspace: Workspace
    table: TableState
    flow: CompiledFlow

    @property
    def state(self) -> FlowState:
        return self.table.flows.get(self.flow.name, FlowState())

    def place(self, scan: Scan) -> tuple[TableState, str] | None:
        """The table and the part that hold a scan's rows."""
        if scan.kind == "source":
            return self.table, columns.kept_from(scan.name)
        stored = self.workspace.planning.lake.snapshot.tables.get(scan.name)
        parts = {"table": columns.ROWS, "quarantine": columns.QUARANTINE}
        return (stored, parts[scan.kind]) if stored and scan.kind in parts else None

    def read(self, scan: Scan, bounds: Bounds) -> Relation:
        """With the STORED columns. Rows that came after the flow last ran are left out."""
        planning, schema = self.workspace.planning, columns.with_hidden(scan.schema, columns.STORED)
        tables, place = planning.lake.snapshot.tables, self.place(scan)
        if place is None or scan.kind == "quarantine":
            rows = lake_rows(scan, planning.lake, tables, planning.namespace)
            blank = {name: build.null(columns.TYPES[name]) for name in columns.STORED}
            return build.with_columns(scan.fitted(rows), blank)
        table, part = place
        files = overlapping(table.files_of(part), bounds)
        rows = build.where(read_files(planning.lake.store, files, schema), within(bounds, schema))
        if self.has_unread_rows(scan):
            position = self.state.positions[position_key(table.name, part)]
            entry = call("coalesce", column(columns.ENTRY), build.long(0))
            rows = build.where(rows, call("<=", entry, build.long(position)))
        return rows

    def has_unread_rows(self, scan: Scan) -> bool:
        if (place := self.place(scan)) is None:
            return False
        position = self.state.positions.get(position_key(place[0].name, place[1]))
        return position is not None and 0 < position < place[0].part(place[1]).changed

    def bound_plan(
        self, plan: Relation, rows_of: Callable[[Scan], Relation], now: datetime | None = None
    ) -> Relation:
        now = now or self.state.clock or datetime.now(timezone.utc)
        bound = bind(plan, lambda scan: scan.fitted(rows_of(scan)))
        return set_clock(bound, now, set(), landing=False)


def with_same(rows: Relation, value: Expression, others: Relation, theirs: Expression) -> Relation:
    """The rows whose `value` is `theirs` in some row of `others`."""
    return keys.matching(rows, [value], build.select(others, [alias(theirs, _VALUE)]), [_VALUE])


def rejected_rows(workspace: Workspace, table: TableState, bounds: Bounds) -> Relation | None:
    """The rows that `table` lacks because it, or a stream that leads to it, rejected them.

    They have the table's columns and the REJECTION columns.
    """
    schema = table.visible_schema()
    found = [own] if (own := own_rejected_rows(workspace, table, bounds)) else []
    if _inputs_reject(table, workspace):
        for flow in compiled_table(workspace, table.name).flows:
            if flow.shape.kind is FlowKind.APPEND and not flow.flow.cdc:
                found += _through_flow(FlowInputs(workspace, table, flow), schema)
    return build.union(found) if found else None


def own_rejected_rows(workspace: Workspace, table: TableState, bounds: Bounds) -> Relation | None:
    """A malformed record has no values by which to tell where it would have gone."""
    files = overlapping(table.files_of(columns.QUARANTINE), bounds)
    if not (files := [file for file in files if file.filled(columns.RAW) < file.rows]):
        return None
    schema = table.stored_schema(columns.QUARANTINE)
    rows = read_files(workspace.planning.lake.store, files, schema)
    readable = call("isnull", column(columns.RAW))
    rows = build.where(rows, build.all_of([within(bounds, schema), readable]))
    by = alias(literal(table.name), REJECTED_BY)
    return build.select(rows, [*table.visible_schema().names, *REJECTION[:-1], by])


def _inputs_reject(table: TableState, workspace: Workspace) -> bool:
    """A script's tables may read each other in a cycle, and are not followed."""
    tables = workspace.planning.lake.snapshot.tables
    read = (
        []
        if is_script_table(table)
        else [tables[name] for name in table.followed() & tables.keys()]
    )
    return any(
        any(f.filled(columns.RAW) < f.rows for f in one.files_of(columns.QUARANTINE))
        or _inputs_reject(one, workspace)
        for one in read
    )


def _through_flow(inputs: FlowInputs, schema: StructType) -> list[Relation]:
    """What the flow would have made of the rows that were quarantined upstream of it."""
    workspace, made = inputs.workspace, []
    plan = OriginTracer(workspace.compiler.catalog.schema, unmarked).with_origins(inputs.flow.plan)
    given = {name.lower() for name in inputs.flow.schema.names}
    values = [
        alias(
            build.cast(column(f.name) if f.name.lower() in given else literal(None), f.dataType),
            f.name,
        )
        for f in schema
    ]
    for stream in {scan.key: scan for scan in inputs.flow.shape.driving}.values():
        place = inputs.place(stream) if stream.kind == "table" else None
        if not place or not (rejected := rejected_rows(workspace, place[0], {})):
            continue
        no_time = build.null(columns.TYPES[columns.LANDED])
        timed = build.with_columns(rejected, {columns.LANDED: no_time})

        def rows_of(scan: Scan, key: str = stream.key, rows: Relation = timed) -> Relation:
            if scan.driving:
                return rows if scan.key == key else build.empty(scan.schema)
            return inputs.read(replace(scan, columns=visible_schema(scan.schema).json()), {})

        others = [f"{name}_rejected" for name in columns.ORIGIN]
        reasons = build.renamed(build.select(rejected, REJECTION), [*others, *REJECTION[2:]])
        same = (
            call("==", column(a), column(b)) for a, b in zip(columns.ORIGIN, others, strict=True)
        )
        joined = build.join(inputs.bound_plan(plan, rows_of), reasons, "inner", build.all_of(same))
        made.append(build.select(joined, [*values, *REJECTION]))
    return made
