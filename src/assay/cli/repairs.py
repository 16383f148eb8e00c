"""Runs the update of `retry`, `reload` or `set-aside`, and shows its summary."""

from typing import TYPE_CHECKING

import typer

from assay.cli.options import invocation, parse_time

if TYPE_CHECKING:
    from assay.project.project import Project
    from assay.repair.requests import Repair


def run_repair(
    context: typer.Context,
    project: "Project",
    repair: "Repair",
    command: str,
    now: str | None,
    storage: str | None,
) -> None:
    from assay.cli.output.summary import conclude, progress
    from assay.planner.request import Selection
    from assay.runner import run

    with progress() as listener:
        outcome = run.run_update(
            project, Selection(repair=repair), parse_time(now), listener, command
        )
    conclude(outcome, invocation(context), storage)
