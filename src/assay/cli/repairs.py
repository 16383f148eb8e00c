"""Runs the update of `retry`, `reload` or `set-aside`, and shows its summary."""

from typing import TYPE_CHECKING

from assay.cli.options import Invocation

if TYPE_CHECKING:
    from assay.repair.requests import Repair


def run_repair(called: Invocation, repair: "Repair", command: str) -> None:
    from assay.cli.output.summary import conclude, progress
    from assay.planner.request import Selection
    from assay.repair.requests import SetAsideRequest
    from assay.runner import run

    with progress() as listener:
        selection = Selection(repair=repair)
        outcome = run.run_update(called.project, selection, called.clock, listener, command)
    if isinstance(repair, SetAsideRequest) and outcome.update:
        undo = called.command("set-aside", "--undo", str(outcome.update))
        outcome.notes.append(f"To undo it: {undo}")
    conclude(outcome, called)
