"""`assay history`."""

from typing import Annotated, Any

import typer

from assay.cli.options import Format, FormatOption, Storage, invocation
from assay.cli.output.lake_warnings import NOTHING_YET
from assay.cli.output.rows import print_records

_DETAILS = ("now", "rules", "settings")
_HASHES = ("code", "git_commit")


def history(
    context: typer.Context,
    table: Annotated[str | None, typer.Argument(help="List this table's versions.")] = None,
    style: FormatOption = Format.TABLE,
    storage: Storage = None,
) -> None:
    """List the updates, newest first. --format json adds each one's expectations and settings."""
    from assay.monitoring.history import listings

    project = invocation(context).project(storage=storage)
    records = listings.versions(project, table) if table else listings.updates(project)
    print_records(
        [_brief(r) for r in records] if style is Format.TABLE else records, style, NOTHING_YET
    )


def _brief(record: dict[str, Any]) -> dict[str, Any]:
    return {
        key: (value or "")[:8] if key in _HASHES else value
        for key, value in record.items()
        if key not in _DETAILS
    }
