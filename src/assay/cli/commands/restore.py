"""`assay restore`."""

from typing import Annotated

import typer

from assay.cli.options import Now, Storage, invocation, parse_time
from assay.cli.output.phrases import some
from assay.cli.output.terminal import say
from assay.errors import UsageError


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
    from assay.operations.restore import restore, update_of_version

    called = invocation(context)
    project = called.project(storage=storage)
    if table is not None and version is not None and update is None:
        update = update_of_version(project, table, version)
    elif update is None or table is not None or version is not None:
        raise UsageError(
            "Say where to go back to: `restore --update N`, or `restore TABLE --version N`.",
            hint="`assay history` lists the updates, and `assay history TABLE` the versions.",
        )
    done = restore(project, update, parse_time(now))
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
