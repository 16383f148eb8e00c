"""`assay reload`."""

from typing import Annotated

import typer

from assay.cli.options import (
    Conf,
    EngineUrl,
    Now,
    Paths,
    Storage,
    invocation,
)
from assay.cli.repairs import run_repair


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
    from assay.repair.requests import Reload

    project = invocation(context).project(conf, path, storage, engine)
    run_repair(context, project, Reload(file, cleaned), f"reload {file}", now, storage)
