"""Commands that mend what has landed: retry, reload and set-aside."""

from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import (
    Conf,
    EngineUrl,
    Format,
    FormatOption,
    Now,
    Paths,
    Storage,
    invocation,
    parse_time,
)
from assay.cli.output.rows import print_records
from assay.errors import UsageError

if TYPE_CHECKING:
    from assay.planner.request import Mend
    from assay.project.project import Project


def retry(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help="The table whose quarantine is judged.")],
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Judge a table's quarantined rows by today's rules."""
    from assay.planner.request import Retry

    project = invocation(context).project(conf, path, storage, engine)
    _mend(context, project, Retry(table), f"retry {table}", now, storage)


def reload(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="As the code spells it, or as a local path.")],
    cleaned: Annotated[
        bool, typer.Option("--cleaned", help="It holds no record that was erased.")
    ] = False,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Replace what a file gave with what it holds now, in every table."""
    from assay.planner.request import Reload

    project = invocation(context).project(conf, path, storage, engine)
    _mend(context, project, Reload(file, cleaned), f"reload {file}", now, storage)


def set_aside(
    context: typer.Context,
    table: Annotated[str | None, typer.Argument(help="The table that landed the rows.")] = None,
    file: Annotated[str | None, typer.Option(help="The rows of this file.")] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="The rows that meet this.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Their _reject_reason.")
    ] = None,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Bring rows back.")] = None,
    style: FormatOption = Format.TABLE,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Quarantine landed rows, and take what they fed out of every table. Alone, list what is."""
    from assay.monitoring.set_aside import set_aside_rows
    from assay.planner.request import BringBack, PutAside

    project = invocation(context).project(conf, path, storage, engine)
    if undo is not None:
        _mend(context, project, BringBack(undo), f"set-aside --undo {undo}", now, storage)
    elif (file or where) and reason:
        _mend(context, project, PutAside(reason, file, where, table), "set-aside", now, storage)
    elif file or where or reason:
        raise UsageError("set-aside needs --file or --where, and --reason.")
    else:
        print_records(set_aside_rows(project), style, "Nothing is set aside.")


def _mend(
    context: typer.Context,
    project: "Project",
    mend: "Mend",
    command: str,
    now: str | None,
    storage: str | None,
) -> None:
    from assay.cli.output.summary import conclude, progress
    from assay.planner.request import Selection
    from assay.runner import run

    with progress() as listener:
        outcome = run.run(project, Selection(mend=mend), parse_time(now), listener, command)
    conclude(outcome, invocation(context), storage)
