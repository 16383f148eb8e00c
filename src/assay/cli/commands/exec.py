"""`assay exec`."""

from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.output.terminal import warn

CONTEXT = {"ignore_unknown_options": True}
"""Options that Assay does not know are the script's."""


@takes("now", "conf", "path", "storage", "engine")
def execute(
    called: Invocation,
    script: Annotated[Path, typer.Argument(help="A .py, .sql or .ipynb file.")],
    args: Annotated[
        list[str] | None,
        typer.Argument(help="The script's arguments. NAME=VALUE also sets a notebook's widget."),
    ] = None,
) -> None:
    """Run a PySpark script or a notebook on the project's paths and tables."""
    from assay.cli.output.summary import show_outcome
    from assay.scripts.run import run_script

    outcome, status = run_script(called.project, script, args or [], called.clock)
    if outcome.update or outcome.stopped or outcome.held:
        show_outcome(outcome, called.command)
    else:
        warn(outcome.notes)
    if called.debug and outcome.stopped:
        raise outcome.stopped[0].error
    raise typer.Exit(status or outcome.exit_code)
