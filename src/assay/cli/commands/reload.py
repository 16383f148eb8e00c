"""`assay reload`."""

from typing import Annotated

import typer

from assay.cli.options import Conf, EngineUrl, Now, Paths, Storage, invocation
from assay.cli.repairs import run_repair


def reload(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="Its path in the code, or its local path.")],
    cleaned: Annotated[
        bool, typer.Option("--cleaned", help="Confirm that it contains no erased record.")
    ] = False,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Load a changed file again, and replace its rows in every table."""
    from assay.repair.requests import Reload

    project = invocation(context).project(conf, path, storage, engine)
    run_repair(context, project, Reload(file, cleaned), f"reload {file}", now, storage)
