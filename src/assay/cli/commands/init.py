"""`assay init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.output.terminal import say


def init(
    folder: Annotated[Path, typer.Argument(help="The folder to create the project in.")],
    example: Annotated[
        str, typer.Option(metavar="NAME", help="starter, telemetry, retail, crm or events.")
    ] = "starter",
) -> None:
    """Create a project with sample data."""
    from assay.project.starter import write_example

    for file in write_example(folder, example):
        say(f"  {file}", "dim")
    say(f"Next: {shlex.join(['assay', '-C', str(folder), 'run'])}")
