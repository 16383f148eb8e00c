"""Commands that go back in time and keep a lake in order."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import Conf, Now, Paths, Storage, invocation, names, parse_time
from assay.cli.output.phrases import counted, some
from assay.cli.output.terminal import say
from assay.errors import UsageError

if TYPE_CHECKING:
    from assay.lake.reconcile import Ruling


def restore(
    context: typer.Context,
    table: Annotated[str | None, typer.Argument(help="The table that --version is of.")] = None,
    update: Annotated[int | None, typer.Option(metavar="N", help="As after this update.")] = None,
    version: Annotated[
        int | None, typer.Option(metavar="N", help="As after the update that made this version.")
    ] = None,
    now: Now = None,
    storage: Storage = None,
) -> None:
    """Put every derived table back as it was. Landing tables stay as they are."""
    from assay.operations.restore import commands

    called = invocation(context)
    project = called.project(storage=storage)
    if table is not None and version is not None and update is None:
        update = commands.update_of_version(project, table, version)
    elif update is None or table is not None or version is not None:
        raise UsageError(
            "Say where to go back to: `restore --update N`, or `restore TABLE --version N`.",
            hint="`assay history` lists the updates, and `assay history TABLE` the versions.",
        )
    done = commands.restore(project, update, parse_time(now))
    shorten = project.namespace.shorten
    for name in done.left:
        say(f"{shorten(name)} stays: it holds landed rows, and its columns have changed.", "yellow")
    if done.update is None:
        say(f"Nothing to do: the tables are as after update {update}.", "bold")
        return
    say(f"As after update {update} again: {', '.join(map(shorten, done.tables))}.")
    for name, files in done.unread.items():
        say(f"The next run reads again what {shorten(name)} landed from {some(files)}.")
    say(f"Update {done.update} published.", "bold")
    say(f"To undo it: {called.command(storage)('restore', '--update', str(done.update - 1))}")


def drop(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help="A table that the code no longer has.")],
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Drop a table. Its files are kept for the retention."""

    called = invocation(context)
    update = commands.drop(called.project(conf, path, storage), table, parse_time(now))
    say(f"Update {update} published: {table} is dropped.", "bold")
    say(f"To undo it: {called.command(storage)('restore', '--update', str(update - 1))}")


def maintain(
    context: typer.Context,
    take_in: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Keep another tool's change to these.")
    ] = None,
    overrule: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Undo another tool's change to these.")
    ] = None,
    repair_journal: Annotated[
        bool, typer.Option("--repair-journal", help="Only put back lost entries of the journal.")
    ] = False,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Compact small files, checkpoint the logs, and delete what is past the retention."""
    from assay.operations.maintain import maintain as maintenance

    if both := set(names(take_in)) & set(names(overrule)):
        raise UsageError(f"A change to `{both.pop()}` cannot be both taken in and overruled.")
    rulings: dict[str, Ruling] = dict.fromkeys(names(take_in), "take in")
    rulings |= dict.fromkeys(names(overrule), "overrule")
    project = invocation(context).project(conf, path, storage)
    if repair_journal and rulings:
        raise UsageError("--repair-journal cannot be combined with --take-in or --overrule.")
    if repair_journal:
        for place in maintenance.repair_journal(project):
            say(f"Put back {place}.")
        say("The journal is whole.", "bold")
        return
    done = maintenance.maintain(project, parse_time(now), rulings)
    for note in done.notes:
        say(note, "yellow")
    if done.erasures:
        say("The erasure is finished.")
    for name, rows in done.expired.items():
        say(f"{name}: {counted(rows, 'row')} expired.")
    say(f"Compaction saved {counted(done.merged, 'file')}.")
    say(f"Deleted {counted(done.deleted, 'file')}, {done.freed / 1e6:,.1f} MB.")
    if done.update:
        say(f"Update {done.update} published.", "bold")


COMMANDS: tuple[Callable[..., None], ...] = (restore, maintain, drop)
