"""Finds the matching records that never reached the derived table which an erasure names.

They are not erased with the rest, as the same condition may mean other rows in another table.
"""

from collections.abc import Iterator, Mapping

from assay.errors import AssayError
from assay.lake.state import TableState
from assay.logical import build, columns, keys
from assay.operations.erase.matches import Matches, origin_rows, rows_where
from assay.planner.table_groups import with_dependents
from assay.planner.workspace import Workspace


def left_upstream(
    workspace: Workspace, table: TableState, where: str, found: Matches | None
) -> Iterator[str]:
    """A warning for each landing table that has such records, or cannot be searched for them."""
    tables, shorten = workspace.planning.lake.snapshot.tables, workspace.planning.namespace.shorten
    for name in sorted(name for name in _upstream(table, tables) if tables[name].landing):
        rest = f"never reached `{shorten(table.name)}`"
        remedy = f"To erase them: assay erase {shorten(name)} --where ..."
        try:
            if count := _count_left(workspace, tables[name], where, found):
                yield f"`{shorten(name)}` keeps matching rows that {rest}: {count:,}. {remedy}"
        except AssayError:  # it has other columns
            yield f"`{shorten(name)}` keeps any related rows that {rest}. {remedy}"


def _upstream(table: TableState, tables: Mapping[str, TableState]) -> set[str]:
    """They are its dependents in the graph with every edge reversed."""
    read = {name: other.followed() for name, other in tables.items()}
    readers = {name: frozenset(other for other in read if name in read[other]) for name in tables}
    return with_dependents({table.name}, readers) - {table.name}


def _count_left(workspace: Workspace, table: TableState, where: str, found: Matches | None) -> int:
    count, origin = 0, [*map(build.column, columns.ORIGIN)]
    for part in (columns.ROWS, columns.QUARANTINE):
        rows = rows_where(workspace, table, part, table.files_of(part), where)
        if found:
            rows = keys.not_matching(rows, origin, origin_rows(found.listed), columns.ORIGIN)
        count += workspace.planning.engine.count(rows)
    return count
