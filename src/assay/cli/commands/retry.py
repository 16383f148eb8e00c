"""`assay retry`."""

from typing import Annotated

import typer

from assay.cli.options import Conf, EngineUrl, Now, Paths, Storage, invocation
from assay.cli.repairs import run_repair


def retry(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help="The table whose quarantine is checked.")],
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
    engine: EngineUrl = None,
) -> None:
    """Check a table's quarantined rows again, against the current expectations."""
    from assay.repair.requests import Retry

    project = invocation(context).project(conf, path, storage, engine)
    run_repair(context, project, Retry(table), f"retry {table}", now, storage)
