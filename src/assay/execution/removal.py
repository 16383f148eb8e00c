"""Takes rows out of a table. Only the files that hold such rows are written again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assay.errors import UpdateError
from assay.execution import file_layout
from assay.execution.context import Spool, Work
from assay.lake.change_feed import Bounds, overlapping
from assay.lake.state import DataFile, rows_in
from assay.logical import build, columns, keys
from assay.logical.build import call, column
from assay.logical.tree import Expression, Relation

_INDEX = columns.PREFIX + "index"
_FILES_PER_QUERY = 64


@dataclass(frozen=True)
class Selection:
    """Rows that meet `condition` and, if there is a list, have their `values` in it."""

    condition: Expression = field(default_factory=lambda: build.literal(True))
    listed: Relation | None = None
    names: Sequence[str] = ()
    values: Sequence[Expression] = ()
    bounds: Bounds = field(default_factory=dict)
    """That all such rows lie within, so that other files need not be opened."""
    everywhere: bool = False
    """All the files are written again, with no search for those that hold such rows."""

    def within(self, bounds: Bounds) -> "Selection":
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


def of_flow(tag: int, listed: Spool | None = None, names: Sequence[str] = ()) -> Selection:
    """A flow's rows: all, or those whose columns `names` are in the list."""
    return Selection(
        condition=call("==", column(columns.FLOW), build.long(tag)),
        listed=listed.rows if listed else None,
        names=names,
        values=[column(name) for name in names],
        bounds={
            columns.FLOW: (tag, tag),
            **(listed.bounds(*names, columns.CLOSES) if listed else {}),
        },
    )


def retract(work: Work, selection: Selection) -> None:
    """Take rows that flows wrote out of the sink and the quarantine."""
    rows = work.sink == columns.ROWS
    removed = remove_rows(work, selection) if rows else take_out(work, work.sink, selection)
    work.retracted += [*removed, *take_out(work, columns.QUARANTINE, selection)]


def remove_rows(work: Work, selection: Selection) -> list[DataFile]:
    """Take rows out of the table, and let the tables that follow it know."""
    removed = take_out(work, columns.ROWS, selection)
    work.tally.removed += rows_in(removed)
    work.add(columns.removed_from(columns.ROWS), removed)
    return removed


def clear(work: Work, part: str) -> None:
    """Empty a part. Whatever follows it starts again, so its rows need not be listed."""
    table = work.table
    work.cleared |= part == work.sink
    if part == columns.ROWS:
        work.tally.removed += table.rows()
    if files := table.files_of(part) + table.files_of(columns.removed_from(part)):
        work.draft.remove(table.name, files)
        work.draft.note(table.name, part, changed=work.draft.number, reset=work.draft.number)


def take_out(work: Work, part: str, selection: Selection) -> list[DataFile]:
    """Gives staged files with the rows that were taken out."""
    files = overlapping(work.table.files_of(part), selection.bounds)
    files = files if selection.everywhere else holding(work, part, selection, files)
    if not files:
        return []
    rows = work.rows_of(files, part)
    stamped = build.with_columns(selection.chosen(rows), removal_stamp(work))
    removed = list(work.spool(stamped).files)
    others = selection.others(rows)
    staying = work.write(others, part=part, cluster=file_layout.like(files))[0]
    if rows_in(removed) + rows_in(staying) != rows_in(files):
        raise UpdateError("Rows went missing while files were written again. Nothing is lost.")
    work.draft.remove(work.table.name, files)
    work.add(part, staying)
    return removed


def removal_stamp(work: Work) -> dict[str, Expression]:
    return {columns.REMOVED_BY: build.long(work.draft.number)}


def holding(
    work: Work, part: str, selection: Selection, files: Sequence[DataFile]
) -> list[DataFile]:
    """Those of the files that hold a selected row."""
    found: list[DataFile] = []
    for start in range(0, len(files), _FILES_PER_QUERY):
        numbered = [
            build.with_columns(work.rows_of([file], part), {_INDEX: build.long(index)})
            for index, file in enumerate(files[start : start + _FILES_PER_QUERY], start)
        ]
        hits = build.aggregate(selection.chosen(build.union(numbered)), [_INDEX])
        found += [files[index] for index in work.engine.collect(hits)[_INDEX].to_pylist()]
    return found
