"""`assay maintain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import Invocation, names, takes
from assay.cli.output.phrases import counted
from assay.cli.output.terminal import say, warn
from assay.errors import UsageError

if TYPE_CHECKING:
    from assay.lake.reconcile import Resolution


@takes("now", "conf", "path", "storage")
def maintain(
    called: Invocation,
    take_in: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Keep another tool's change to these tables."),
    ] = None,
    overrule: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Undo another tool's change to these tables."),
    ] = None,
    repair_journal: Annotated[
        bool, typer.Option("--repair-journal", help="Only restore lost journal entries.")
    ] = False,
) -> None:
    """Compact small files and delete expired ones, like OPTIMIZE and VACUUM."""
    from assay.operations.maintain import maintain as maintenance

    if both := set(names(take_in)) & set(names(overrule)):
        raise UsageError(f"A change to `{both.pop()}` cannot be both taken in and overruled.")
    rulings: dict[str, Resolution] = dict.fromkeys(names(take_in), "take in")
    rulings |= dict.fromkeys(names(overrule), "overrule")
    project = called.project
    if repair_journal and rulings:
        raise UsageError("--repair-journal cannot be combined with --take-in or --overrule.")
    if repair_journal:
        for place in maintenance.repair_journal(project):
            say(f"Restored {place}.")
        say("The journal is complete.", "bold")
        return
    done = maintenance.maintain(project, called.clock, rulings)
    warn(done.notes)
    if done.erasures:
        say("The erasure is finished.")
    for name, rows in done.expired.items():
        say(f"{name}: {counted(rows, 'row')} expired.")
    say(f"Compaction reduced the number of files by {done.merged:,}.")
    say(f"Deleted {counted(done.deleted, 'file')}, {done.freed / 1e6:,.1f} MB.")
    if done.update:
        say(f"Update {done.update} published.", "bold")
