"""`assay drop`."""

from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.output.terminal import say


@takes("now", "conf", "path", "storage")
def drop(
    called: Invocation,
    table: Annotated[str, typer.Argument(help="A table that is no longer in the code.")],
) -> None:
    """Drop a table. Its files are kept until `retention_days` have passed."""
    from assay.operations.drop import drop_table

    update = drop_table(called.project, table, called.clock)
    say(f"Update {update} published: {table} is dropped.", "bold")
    say(f"To undo it: {called.command('restore', '--update', str(update - 1))}")
