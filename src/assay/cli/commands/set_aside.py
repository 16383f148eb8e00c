"""`assay set-aside`."""

from typing import Annotated

import typer

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import print_records
from assay.cli.repairs import run_repair
from assay.errors import UsageError


@takes("now", "conf", "path", "storage", "engine")
def set_aside(
    called: Invocation,
    table: Annotated[str | None, typer.Argument(help="The landing table of the rows.")] = None,
    file: Annotated[str | None, typer.Option(help="Select this file's rows.")] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Select the rows that match this condition.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The text to store as _reject_reason.")
    ] = None,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Undo this set-aside.")] = None,
    style: FormatOption = Format.TABLE,
) -> None:
    """Quarantine loaded rows and update downstream tables. With no options, list set-asides."""
    from assay.monitoring.history.listings import set_aside_rows
    from assay.repair.requests import SetAsideRequest, UndoSetAside

    if undo is not None:
        run_repair(called, UndoSetAside(undo), f"set-aside --undo {undo}")
    elif (file or where) and reason:
        run_repair(called, SetAsideRequest(reason, file, where, table), "set-aside")
    elif file or where or reason:
        missing = "--file or --where" if reason else "--reason TEXT"
        raise UsageError(f"set-aside also needs {missing}.")
    else:
        print_records(set_aside_rows(called.project), style, "Nothing is set aside.")
