"""`assay status`."""

from datetime import datetime, timezone
from typing import Annotated

import typer

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import print_records
from assay.cli.output.terminal import say


@takes("now", "storage")
def status(
    called: Invocation,
    notify: Annotated[
        bool, typer.Option("--notify", help="Run `on_problem` if there is a new problem.")
    ] = False,
    style: FormatOption = Format.TABLE,
) -> None:
    """List current problems, and exit with 1 if there are any."""
    from assay.lake.lake import Lake
    from assay.monitoring.alerts.problems import Problem
    from assay.monitoring.alerts.status import open_problems, send_alerts
    from assay.monitoring.charts.signals import active_signals

    project = called.project
    lake, clock = Lake(project.storage), called.clock or datetime.now(timezone.utc)
    problems = open_problems(project, lake, clock)
    signals = [
        Problem(kind="signal", subject=table, detail=one.sentence(), since=one.since)
        for table, one in active_signals(project, lake)
    ]
    fine = "No problem." if lake.snapshot.number else "No problem, and no update yet."
    print_records([problem.model_dump() for problem in (*problems, *signals)], style, fine)
    if notify and (failure := send_alerts(project, lake, clock)):
        say(failure, "yellow")
    raise typer.Exit(1 if problems else 0)
