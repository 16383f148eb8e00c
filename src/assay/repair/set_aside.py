"""`assay set-aside`: moves landed rows to the quarantine, and back.

What was set aside is stored as a condition on the inputs that had landed by then. A file that lands
again keeps its input number, so the same rows are set aside again, and no later ones.
"""

from assay.errors import CodeError, UsageError
from assay.execution.context import Work
from assay.execution.expectations import broken, quarantine
from assay.execution.removal import Selection, remove_rows, take_out
from assay.execution.set_aside_rows import aside_condition
from assay.execution.violations import stop_on
from assay.lake.state import DataFile, SetAside, rows_in
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.tree import Expression, Relation
from assay.pipeline.table_schema import shared_columns
from assay.repair.plan import Mending, landed_parts


def sort_out(work: Work, part: str, mending: Mending) -> None:
    """Called once the part has had its new rows."""
    if mending.brought_back is not None:
        _bring_back(work, part, mending.brought_back)
    number = work.draft.number
    landed = [f for f in work.table.files_of(part) if f.span(columns.ENTRY)[1] == number]
    for entry in work.table.set_aside:
        asked = entry == mending.put_aside.get(work.table.name)
        if asked or any(file.span(columns.INPUT)[0] <= entry.up_to for file in landed):
            _put_aside(work, part, entry)


def close_orders(work: Work) -> None:
    """An order that was given for rows yet to land holds for none that land later."""
    orders = (one.but(up_to=min(one.up_to, work.draft.inputs)) for one in work.table.set_aside)
    work.draft.put(work.table.but(set_aside=tuple(orders)))


def _put_aside(work: Work, part: str, entry: SetAside) -> None:
    condition = _condition(work, part, entry)
    if condition is None:
        return
    selection = Selection(condition, bounds={columns.INPUT: (0, entry.up_to)})
    files = remove_rows(work, selection) if part == columns.ROWS else _take(work, part, selection)
    if not files:
        return
    if part == work.sink:
        work.retracted += files
    marks = {
        columns.REASON: literal(entry.reason),
        columns.ASIDE: build.long(entry.id),
        columns.UPDATE: build.long(work.draft.stamp.update),
    }
    rows = build.with_columns(work.rows_of(files, part), marks)
    if part != columns.ROWS:
        # The quarantine has the table's columns, so the record as it came is kept beside it.
        holder = columns.aside_from(part)
        work.draft.note(work.table.name, holder, columns=work.table.part(part).columns)
        work.add(
            holder,
            work.spool(build.with_columns(rows, {columns.GROUP: build.long(entry.id)})).files,
        )
    shared = shared_columns(work.table.visible_schema(part), work.compiled.schema)
    quarantine(work, work.spool(build.select(rows, [*shared, *columns.STORED, *marks])).files)
    work.tally.read += rows_in(files)


def _take(work: Work, part: str, selection: Selection) -> list[DataFile]:
    files = take_out(work, part, selection)
    if part != work.sink:
        work.add(columns.removed_from(part), files)
    return files


def _bring_back(work: Work, part: str, number: int) -> None:
    marked = take_out(work, columns.QUARANTINE, Selection(_is(columns.ASIDE, number)))
    held = part if part == columns.ROWS else columns.aside_from(part)
    files = (
        marked
        if part == columns.ROWS
        else take_out(work, held, Selection(_is(columns.GROUP, number)))
    )
    if not files:
        return
    fresh = {
        columns.ENTRY: build.long(work.draft.number),
        columns.GROUP: build.null(columns.TYPES[columns.GROUP]),
    }
    rows = build.with_columns(work.rows_of(files, part), fresh)
    back = work.write(rows)[0] if part == columns.ROWS else list(work.spool(rows).files)
    work.add(part, back)
    if part == work.sink:
        _stop_if_failing(work, work.rows_of(back, part))
        work.delivered += back
        work.tally.read += rows_in(files)
        work.tally.written += rows_in(back)


def _stop_if_failing(work: Work, rows: Relation) -> None:
    """A fail rule spares the rows that are set aside as they land, but not once they return."""
    flow = next((flow for flow in work.compiled.flows if flow.direct), None)
    for check in (check for check in work.compiled.checks if check.action == "fail"):
        if flow and work.engine.count(failing := build.where(rows, broken(work, flow, check))):
            stop_on(work, failing, [check])


def _condition(work: Work, part: str, entry: SetAside) -> Expression | None:
    """None if it is not about this part."""
    condition = aside_condition(entry, work.table, work.draft.store)
    try:
        work.engine.schema(build.where(work.rows_of([], part), condition))
    except CodeError as error:
        if len(landed_parts(work.table)) > 1:
            return None
        raise UsageError(
            f"The rows that are set aside as {entry.id} can no longer be told: {error.message}",
            hint=f"Undo it with `assay set-aside --undo {entry.id}`, and set them aside anew.",
        ) from error
    return condition


def _is(name: str, number: int) -> Expression:
    return call("==", column(name), build.long(number))
