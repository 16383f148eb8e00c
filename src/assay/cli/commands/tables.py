"""`assay tables`."""

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import NOTHING_YET, print_records
from assay.cli.output.terminal import near, warn


@takes("storage")
def tables(called: Invocation, style: FormatOption = Format.TABLE) -> None:
    """List the tables, with their row counts, versions and locations."""
    from assay.monitoring.history import listings

    project = called.project
    warn(listings.warnings(project))
    records = listings.tables(project)
    if style is Format.TABLE:
        records = [{**record, "location": near(record["location"])} for record in records]
    print_records(records, style, NOTHING_YET)
