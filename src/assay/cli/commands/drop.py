"""`assay drop`."""

from typing import Annotated

import typer

from assay.cli.options import Conf, Now, Paths, Storage, invocation, parse_time
from assay.cli.output.terminal import say


def drop(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help="A table that is no longer in the code.")],
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Drop a table. Its files are kept until `retention_days` have passed."""
    from assay.operations.drop import drop_table

    called = invocation(context)
    update = drop_table(called.project(conf, path, storage), table, parse_time(now))
    say(f"Update {update} published: {table} is dropped.", "bold")
    say(f"To undo it: {called.command(storage)('restore', '--update', str(update - 1))}")
