"""`assay exec`."""

from pathlib import Path
from typing import Annotated

import typer

from assay.cli import options
from assay.cli.options import Conf, EngineUrl, Now, Paths, Storage, invocation
from assay.cli.output.terminal import say

CONTEXT = {"ignore_unknown_options": True}
"""Options that Assay does not know are the script's."""


def execute(
    context: typer.Context,
    script: Annotated[Path, typer.Argument(help="A .py, .sql or .ipynb file.")],
    args: Annotated[
        list[str] | None,
        typer.Argument(help="The script's arguments. NAME=VALUE also sets a notebook's widget."),
    ] = None,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Run a PySpark script or a notebook on the project's paths and tables."""
    from assay.cli.output.summary import show_outcome
    from assay.scripts.run import run_script

    called = invocation(context)
    project = called.project(conf, path, storage, engine)
    outcome, status = run_script(project, script, args or [], options.parse_time(now))
    if outcome.update or outcome.stopped or outcome.held:
        show_outcome(outcome, called.command(storage))
    else:
        for note in outcome.notes:
            say(note, "yellow")
    if called.debug and outcome.stopped:
        raise outcome.stopped[0].error
    raise typer.Exit(status or outcome.exit_code)
