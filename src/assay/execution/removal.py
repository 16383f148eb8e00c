"""Takes rows out of a table. Only the files that hold such rows are written again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assay.errors import UpdateError
from assay.execution import file_layout
from assay.execution.context import ExecutionContext, Materialized
from assay.lake.change_feed import Bounds, overlapping
from assay.lake.state import DataFile, rows_in
from assay.logical import build, columns, keys
from assay.logical.build import call, column
from assay.logical.tree import Expression, Relation

_INDEX = columns.PREFIX + "index"
_FILES_PER_QUERY = 64


@dataclass(frozen=True)
class RowFilter:
    """Rows that meet `condition` and, if there is a list, have their `values` in it."""

    condition: Expression = field(default_factory=lambda: build.literal(True))
    listed: Relation | None = None
    names: Sequence[str] = ()
    values: Sequence[Expression] = ()
    bounds: Bounds = field(default_factory=dict)
    """That all such rows lie within, so that other files need not be opened."""
    everywhere: bool = False
    """All the files are written again, with no search for those that hold such rows."""

    def within(self, bounds: Bounds) -> "RowFilter":
        return replace(self, bounds={**self.bounds, **bounds})

    def chosen(self, rows: Relation) -> Relation:
        meeting = build.where(rows, self.condition)
        if self.listed is None:
            return meeting
        return keys.matching(meeting, self.values, self.listed, self.names)

    def others(self, rows: Relation) -> Relation:
        if self.listed is None:
            return build.where(rows, call("not", build.is_true(self.condition)))
        # A row that fails the condition gets NULL keys, which match nothing.
        values = [call("when", self.condition, value) for value in self.values]
        return keys.not_matching(rows, values, self.listed, self.names)


def of_flow(tag: int, listed: Materialized | None = None, names: Sequence[str] = ()) -> RowFilter:
    """A flow's rows: all, or those whose columns `names` are in the list."""
    return RowFilter(
        condition=call("==", column(columns.FLOW), build.long(tag)),
        listed=listed.rows if listed else None,
        names=names,
        values=[column(name) for name in names],
        bounds={
            columns.FLOW: (tag, tag),
            **(listed.bounds(*names, columns.CLOSES) if listed else {}),
        },
    )


def retract(context: ExecutionContext, row_filter: RowFilter) -> None:
    """Take rows that flows wrote out of the output part and the quarantine."""
    rows = context.output_part == columns.ROWS
    removed = (
        remove_rows(context, row_filter)
        if rows
        else take_out(context, context.output_part, row_filter)
    )
    context.retracted += [*removed, *take_out(context, columns.QUARANTINE, row_filter)]


def remove_rows(context: ExecutionContext, row_filter: RowFilter) -> list[DataFile]:
    """Take rows out of the table, and let the tables that follow it know."""
    removed = take_out(context, columns.ROWS, row_filter)
    context.row_counter.removed += rows_in(removed)
    context.add(columns.removed_from(columns.ROWS), removed)
    return removed


def remove_unlisted(
    context: ExecutionContext,
    files: Sequence[DataFile],
    staying: Sequence[DataFile],
    going: Relation,
) -> None:
    """Put `staying` in the place of `files`. No list is kept, so followers start again."""
    transaction, name = context.transaction, context.table.name
    context.row_counter.removed += context.engine.count(going)
    transaction.swap(name, files, staying)
    transaction.forget_changes(name, columns.ROWS)


def clear(context: ExecutionContext, part: str) -> None:
    """Empty a part. Whatever follows it starts again, so its rows need not be listed."""
    table = context.table
    context.cleared |= part == context.output_part
    if part == columns.ROWS:
        context.row_counter.removed += table.rows()
    if files := table.files_of(part) + table.files_of(columns.removed_from(part)):
        context.transaction.remove(table.name, files)
        context.note(part, changed=context.entry, reset=context.entry)


def take_out(context: ExecutionContext, part: str, row_filter: RowFilter) -> list[DataFile]:
    """Gives staged files with the rows that were taken out."""
    files = overlapping(context.table.files_of(part), row_filter.bounds)
    files = files if row_filter.everywhere else holding(context, part, row_filter, files)
    if not files:
        return []
    rows = context.rows_of(files, part)
    stamped = build.with_columns(row_filter.chosen(rows), removal_stamp(context))
    removed = list(context.materialize(stamped).files)
    others = row_filter.others(rows)
    staying = context.write(others, part=part, cluster=file_layout.like(files))[0]
    if rows_in(removed) + rows_in(staying) != rows_in(files):
        raise UpdateError("Rows went missing while files were written again. Nothing is lost.")
    context.transaction.remove(context.table.name, files)
    context.add(part, staying)
    return removed


def removal_stamp(context: ExecutionContext) -> dict[str, Expression]:
    return {columns.REMOVED_BY: build.long(context.entry)}


def holding(
    context: ExecutionContext, part: str, row_filter: RowFilter, files: Sequence[DataFile]
) -> list[DataFile]:
    """Those of the files that hold a selected row."""
    found: list[DataFile] = []
    for start in range(0, len(files), _FILES_PER_QUERY):
        numbered = [
            build.with_columns(context.rows_of([file], part), {_INDEX: build.long(index)})
            for index, file in enumerate(files[start : start + _FILES_PER_QUERY], start)
        ]
        hits = build.aggregate(row_filter.chosen(build.union(numbered)), [_INDEX])
        found += [files[index] for index in context.engine.collect(hits)[_INDEX].to_pylist()]
    return found


def overwrite_files(context: ExecutionContext, files: Sequence[DataFile]) -> None:
    """What an overwrite replaces. Whatever follows the table starts again."""
    context.row_counter.removed += rows_in(file for file in files if file.part == columns.ROWS)
    context.transaction.remove(context.table.name, files)
    for part in {columns.ROWS, columns.QUARANTINE} if files else ():
        context.note(part, changed=context.entry, reset=context.entry)
