"""`assay signals`."""

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import print_records

_FOR_PROGRAMS = ("baseline", "value")


@takes("storage")
def signals(called: Invocation, style: FormatOption = Format.TABLE) -> None:
    """List the anomalies that the control charts have found."""
    from assay.monitoring.charts.signals import signal_rows

    records = signal_rows(called.project)
    if style is Format.TABLE:
        records = [{k: v for k, v in r.items() if k not in _FOR_PROGRAMS} for r in records]
    print_records(records, style, "No chart has a signal.")
