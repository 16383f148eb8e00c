"""`assay tables`."""

import typer

from assay.cli.options import Format, FormatOption, Storage, invocation
from assay.cli.output.lake_warnings import NOTHING_YET, show_warnings
from assay.cli.output.rows import print_records


def tables(
    context: typer.Context, style: FormatOption = Format.TABLE, storage: Storage = None
) -> None:
    """List the tables, with their rows, versions and locations."""
    from assay.monitoring.history import listings

    project = invocation(context).project(storage=storage)
    show_warnings(project)
    print_records(listings.tables(project), style, NOTHING_YET)
