"""`assay reload`."""

from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.repairs import run_repair


@takes("now", "conf", "path", "storage", "engine")
def reload(
    called: Invocation,
    file: Annotated[str, typer.Argument(help="Its path in the code, or its local path.")],
    cleaned: Annotated[
        bool, typer.Option("--cleaned", help="Confirm that it contains no erased record.")
    ] = False,
) -> None:
    """Load a changed file again, and replace its rows in every table."""
    from assay.repair.requests import Reload

    run_repair(called, Reload(file, cleaned), f"reload {file}")
