"""Commands that only read: sql, tables and history."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import Format, FormatOption, Paths, Storage, invocation
from assay.cli.output.rows import print_records, print_rows
from assay.cli.output.terminal import say

if TYPE_CHECKING:
    from assay.project.project import Project

_NOTHING_YET = "Nothing is published yet. Try: assay run"
_DETAILS = ("now", "rules", "settings")
_HASHES = ("code", "git_commit")


def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="A Spark SQL query.")],
    style: FormatOption = Format.TABLE,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Query the published tables, quarantine(t), ledger() and rule_results()."""
    from assay.engine.python_values import values_of
    from assay.lake.store import Store
    from assay.monitoring.queries import answer

    project = invocation(context).project(paths=path, storage=storage)
    _warn(project)
    with Store(project.storage).locks.reading(), answer(project, query) as result:
        rows = (
            row
            for batch in result.batches
            for row in zip(*map(values_of, batch.columns), strict=True)
        )
        print_rows(result.names, rows, style)


def tables(
    context: typer.Context, style: FormatOption = Format.TABLE, storage: Storage = None
) -> None:
    """List the tables, with their rows, versions and locations."""
    from assay.monitoring import listings

    project = invocation(context).project(storage=storage)
    _warn(project)
    print_records(listings.tables(project), style, _NOTHING_YET)


def history(
    context: typer.Context,
    table: Annotated[str | None, typer.Argument(help="List this table's versions.")] = None,
    style: FormatOption = Format.TABLE,
    storage: Storage = None,
) -> None:
    """List the updates, newest first. --format json adds each one's rules and settings."""
    from assay.monitoring import listings

    project = invocation(context).project(storage=storage)
    records = listings.versions(project, table) if table else listings.updates(project)
    print_records(
        [_brief(r) for r in records] if style is Format.TABLE else records, style, _NOTHING_YET
    )


def _brief(record: dict[str, Any]) -> dict[str, Any]:
    return {
        key: (value or "")[:8] if key in _HASHES else value
        for key, value in record.items()
        if key not in _DETAILS
    }


def _warn(project: "Project") -> None:
    from assay.monitoring import listings

    for warning in listings.warnings(project):
        say(warning, "yellow")
