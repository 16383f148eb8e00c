"""`assay trace`."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Annotated, Any

import typer

from assay.cli.options import Format, FormatOption, Invocation, TableName, takes
from assay.cli.output.rows import print_records, print_rows
from assay.cli.output.terminal import say, show, warn


@takes("path", "storage")
def trace(
    called: Invocation,
    table: TableName,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="The condition that selects the rows.")
    ] = None,
    columns: Annotated[
        bool, typer.Option("--columns", help="Show column lineage instead of rows.")
    ] = False,
    style: FormatOption = Format.TABLE,
) -> None:
    """Find the source records behind rows, and the quarantined rows that would have counted."""
    from assay.monitoring.published_code import column_lineage
    from assay.monitoring.trace.trace import tracing
    from assay.planner.table_lookup import existing_lake, stored_name

    project = called.project
    lake = existing_lake(project)
    name = stored_name(project, lake, table)
    with tracing(project, lake) as traced:
        if columns:
            lineage = column_lineage(traced.workspace, name)
            print_records(lineage, style, "The table has no query.", narrow=True)
            return
        traced.from_where(name, where)
        _print_trace(traced.rows(), traced.names(), style)
    if not traced.chosen:
        say(f"No row of {table} matches the condition.", "yellow")
    warn(traced.notes)


def _print_trace(rows: Iterator[dict[str, Any]], names: list[str], style: Format) -> None:
    if style is not Format.TABLE:
        print_rows(names, ([row.get(name) for name in names] for row in rows), style)
        return
    for _, alike in groupby(rows, lambda row: [row["table"], *row]):
        first = next(alike)
        left_out = ("table", "record", *["_reject_reason"] * (not first.get("_reject_reason")))
        shown = ["record", *(name for name in first if name not in left_out)]
        values = ([row[name] for name in shown] for row in chain([first], alike))
        show(f"{first['table']}:", "bold")
        print_rows(shown, values, style, narrow=True)
        print()
