"""`assay report`."""

from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.output.terminal import say
from assay.errors import UsageError


@takes("storage")
def report(
    called: Invocation,
    file: Annotated[Path, typer.Argument(help="The HTML file to write.")],
    update: Annotated[
        int | None, typer.Option(metavar="N", help="The update. Default: the latest.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Also show quarantined rows, with their values.")
    ] = False,
) -> None:
    """Write a report on an update as a single HTML file."""
    from assay.web.report import report_of

    if file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{file} would be overwritten with HTML.", hint="Name a .html file.")
    page = report_of(called.project, update, raw=raw)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(page, encoding="utf-8")
    say(f"Wrote {file}.")
