"""`assay set-aside`: moves landed rows to the quarantine, and back.

What was set aside is stored as a condition on the inputs that had landed by then. A file that lands
again keeps its input number, so the same rows are set aside again, and no later ones.
"""

from assay.errors import CodeError, UsageError
from assay.execution.context import ExecutionContext
from assay.execution.expectations import broken
from assay.execution.input_rows import put_back, reject
from assay.execution.removal import RowFilter, remove_rows, take_out
from assay.execution.set_aside_rows import set_aside_condition
from assay.execution.violations import stop_on
from assay.lake.state import DataFile, SetAside, rows_in
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.tree import Expression, Relation
from assay.pipeline.tables.table_schema import shared_columns
from assay.repair.plan import RepairPlan, landed_parts


def apply_set_asides(context: ExecutionContext, part: str, repair_plan: RepairPlan) -> None:
    """Called once the part has had its new rows."""
    if repair_plan.undone is not None:
        _undo(context, part, repair_plan.undone)
    number = context.entry
    landed = [f for f in context.table.files_of(part) if f.span(columns.ENTRY)[1] == number]
    for entry in context.table.set_aside:
        asked = entry == repair_plan.set_asides.get(context.table.name)
        if asked or any(file.span(columns.INPUT)[0] <= entry.up_to for file in landed):
            _set_aside(context, part, entry)


def close_set_asides(context: ExecutionContext) -> None:
    """An order that was given for rows yet to land holds for none that land later."""
    orders = (
        one.but(up_to=min(one.up_to, context.transaction.inputs)) for one in context.table.set_aside
    )
    context.change(set_aside=tuple(orders))


def _set_aside(context: ExecutionContext, part: str, entry: SetAside) -> None:
    condition = _condition(context, part, entry)
    if condition is None:
        return
    row_filter = RowFilter(condition, bounds={columns.INPUT: (0, entry.up_to)})
    files = (
        remove_rows(context, row_filter)
        if part == columns.ROWS
        else _take(context, part, row_filter)
    )
    if not files:
        return
    if part == context.output_part:
        context.retracted += files
    marks = {
        columns.REASON: literal(entry.reason),
        columns.ASIDE: build.long(entry.id),
        columns.UPDATE: build.long(context.transaction.stamp.update),
    }
    rows = build.with_columns(context.rows_of(files, part), marks)
    if part != columns.ROWS:
        # The quarantine has the table's columns, so the record as it came is kept beside it.
        holder = columns.aside_from(part)
        context.note(holder, columns=context.table.part(part).columns)
        context.add(
            holder,
            context.materialize(
                build.with_columns(rows, {columns.GROUP: build.long(entry.id)})
            ).files,
        )
    shared = shared_columns(context.table.visible_schema(part), context.compiled.schema)
    reject(context, build.select(rows, [*shared, *columns.STORED, *marks]))


def _take(context: ExecutionContext, part: str, row_filter: RowFilter) -> list[DataFile]:
    files = take_out(context, part, row_filter)
    if part != context.output_part:
        context.add(columns.removed_from(part), files)
    return files


def _undo(context: ExecutionContext, part: str, number: int) -> None:
    marked = take_out(context, columns.QUARANTINE, RowFilter(_is(columns.ASIDE, number)))
    held = part if part == columns.ROWS else columns.aside_from(part)
    files = (
        marked
        if part == columns.ROWS
        else take_out(context, held, RowFilter(_is(columns.GROUP, number)))
    )
    if not files:
        return
    fresh = {
        columns.ENTRY: build.long(context.entry),
        columns.GROUP: build.null(columns.TYPES[columns.GROUP]),
    }
    rows = build.with_columns(context.rows_of(files, part), fresh)
    back = context.write(rows)[0] if part == columns.ROWS else list(context.materialize(rows).files)
    if part == context.output_part:
        _stop_if_failing(context, context.rows_of(back, part))
        put_back(context, rows_in(files), back)
    else:
        context.add(part, back)


def _stop_if_failing(context: ExecutionContext, rows: Relation) -> None:
    """A fail expectation spares rows that are set aside as they land, but not on their return."""
    flow = next((flow for flow in context.compiled.flows if flow.lands_directly), None)
    for expectation in (
        expectation for expectation in context.compiled.expectations if expectation.action == "fail"
    ):
        if flow and context.engine.count(
            failing := build.where(rows, broken(context, flow, expectation))
        ):
            stop_on(context, failing, [expectation])


def _condition(context: ExecutionContext, part: str, entry: SetAside) -> Expression | None:
    """None if it is not about this part."""
    condition = set_aside_condition(entry, context.table, context.store)
    try:
        context.engine.schema(build.where(context.rows_of([], part), condition))
    except CodeError as error:
        if len(landed_parts(context.table)) > 1:
            return None
        raise UsageError(
            f"The condition of set-aside {entry.id} no longer fits the table: {error.message}",
            hint=f"Undo it with `assay set-aside --undo {entry.id}`, and set them aside again.",
        ) from error
    return condition


def _is(name: str, number: int) -> Expression:
    return call("==", column(name), build.long(number))
