"""`assay init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.output.terminal import say


def init(
    folder: Annotated[Path, typer.Argument(help="Where the project goes.")],
    example: Annotated[
        str, typer.Option(metavar="NAME", help="One of the examples: telemetry, retail, crm.")
    ] = "starter",
) -> None:
    """Start a project, with sample input."""
    from assay.project.starter import write_example

    for file in write_example(folder, example):
        say(f"  {file}", "dim")
    say(f"Next: {shlex.join(['assay', '-C', str(folder), 'run'])}")
