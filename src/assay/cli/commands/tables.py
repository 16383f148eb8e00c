"""`assay tables`."""

import typer

from assay.cli.options import Format, FormatOption, Storage, invocation
from assay.cli.output.lake_warnings import NOTHING_YET, show_warnings
from assay.cli.output.rows import print_records
from assay.cli.output.terminal import near


def tables(
    context: typer.Context, style: FormatOption = Format.TABLE, storage: Storage = None
) -> None:
    """List the tables, with their row counts, versions and locations."""
    from assay.monitoring.history import listings

    project = invocation(context).project(storage=storage)
    show_warnings(project)
    records = listings.tables(project)
    if style is Format.TABLE:
        records = [{**record, "location": near(record["location"])} for record in records]
    print_records(records, style, NOTHING_YET)
