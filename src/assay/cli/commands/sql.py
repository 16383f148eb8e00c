"""`assay sql`."""

from typing import Annotated

import typer

from assay.cli.options import Format, FormatOption, Paths, Storage, invocation
from assay.cli.output.lake_warnings import show_warnings
from assay.cli.output.rows import print_rows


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
    from assay.monitoring.sql_queries import answer

    project = invocation(context).project(paths=path, storage=storage)
    show_warnings(project)
    with Store(project.storage).locks.reading(), answer(project, query) as result:
        rows = (
            row
            for batch in result.batches
            for row in zip(*map(values_of, batch.columns), strict=True)
        )
        print_rows(result.names, rows, style)
