"""`assay retry`."""

from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.repairs import run_repair


@takes("now", "conf", "path", "storage", "engine")
def retry(
    called: Invocation,
    table: Annotated[str, typer.Argument(help="The table whose quarantine is checked.")],
) -> None:
    """Check a table's quarantined rows again, against the current expectations."""
    from assay.repair.requests import Retry

    run_repair(called, Retry(table), f"retry {table}")
