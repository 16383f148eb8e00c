"""Commands that show which data to believe."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import Format, FormatOption, Paths, Storage, invocation
from assay.cli.output.rows import print_records, print_rows
from assay.cli.output.terminal import say
from assay.errors import UsageError

if TYPE_CHECKING:
    from assay.monitoring.profile import Profile

TableName = Annotated[str, typer.Argument(help="The table's name.")]
_BARS = " ▁▂▃▄▅▆▇█"
_FOR_PROGRAMS = ("baseline", "value")


def signals(
    context: typer.Context, style: FormatOption = Format.TABLE, storage: Storage = None
) -> None:
    """List what the control charts flag: since when, and by how much."""
    from assay.monitoring.charts.signals import signal_rows

    records = signal_rows(invocation(context).project(storage=storage))
    if style is Format.TABLE:
        records = [{k: v for k, v in r.items() if k not in _FOR_PROGRAMS} for r in records]
    print_records(records, style, "No chart has a signal.")


def trace(
    context: typer.Context,
    table: TableName,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Chooses the rows.")] = None,
    columns: Annotated[
        bool, typer.Option("--columns", help="Show what each column is made from, not rows.")
    ] = False,
    style: FormatOption = Format.TABLE,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Find the landed records behind rows, and the quarantined ones that would have counted."""
    from assay.monitoring.published_code import column_lineage
    from assay.monitoring.trace.trace import tracing
    from assay.planner.table_lookup import existing_lake, stored_name

    project = invocation(context).project(paths=path, storage=storage)
    lake = existing_lake(project)
    name = stored_name(project, lake, table)
    with tracing(project, lake) as traced:
        if columns:
            print_records(column_lineage(traced.workspace, name), style, "It has no query.")
            return
        traced.from_where(name, where)
        _print_trace(traced.rows(), traced.names(), style)
    if not traced.chosen:
        say(f"No row of {table} is chosen.", "yellow")
    for note in traced.notes:
        say(note, "yellow")


def profile(
    context: typer.Context,
    table: TableName,
    style: FormatOption = Format.TABLE,
    storage: Storage = None,
) -> None:
    """Show each column's NULLs, distinct values, range, quantiles, top values and histogram."""
    from assay.monitoring.profile import profiles
    from assay.planner.table_lookup import existing_lake, stored_name

    project = invocation(context).project(storage=storage)
    lake = existing_lake(project)
    stored = lake.snapshot.tables[stored_name(project, lake, table)]
    with lake.store.locks.reading():
        found = list(profiles(lake.store, stored))
    shown = _brief if style is Format.TABLE else asdict
    print_records([shown(one) for one in found], style, "It has no columns.")


def report(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The HTML file to write.")],
    update: Annotated[int | None, typer.Option(metavar="N", help="Default: the latest.")] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Also show quarantined rows, with their values.")
    ] = False,
    storage: Storage = None,
) -> None:
    """Write one HTML file about an update, to pass on."""
    from assay.web.report import report_of

    if file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{file} would be overwritten with HTML.", hint="Name a .html file.")
    page = report_of(invocation(context).project(storage=storage), update, raw=raw)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(page, encoding="utf-8")
    say(f"Wrote {file}.")


def ui(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8484,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Serve the web UI on this machine, behind a token. It changes nothing."""
    from secrets import token_hex

    from assay.web.server import open_server

    project = invocation(context).project(paths=path, storage=storage)
    chosen = os.environ.get("ASSAY_UI_TOKEN")
    token = chosen or token_hex(24)
    server = open_server(project, port, token)
    shown = "$ASSAY_UI_TOKEN" if chosen else token  # one that lasts must stay out of logs
    link = f"http://127.0.0.1:{server.effective_port}/?token={shown}"
    say(f"Assay is at {link} (Ctrl-C ends it)", "bold")
    server.run()


def _print_trace(rows: Iterator[dict[str, Any]], names: list[str], style: Format) -> None:
    if style is not Format.TABLE:
        print_rows(names, ([row.get(name) for name in names] for row in rows), style)
        return
    for _, alike in groupby(rows, lambda row: [row["table"], *row]):
        first = next(alike)
        shown = [name for name in first if name != "_reject_reason" or first[name]]
        values = ([row[name] for name in shown] for row in chain([first], alike))
        print_rows(shown, values, style)
        print()


def _brief(profile: "Profile") -> dict[str, Any]:
    tallest = max((one["rows"] for one in profile.histogram), default=1)
    repeated = [one for one in profile.top[:3] if one["rows"] > 1]
    return {
        **{name: getattr(profile, name) for name in ("column", "type", "nulls", "distinct")},
        "min": "" if profile.min is None else profile.min,
        **{name: profile.quantiles.get(name, "") for name in ("p25", "p50", "p75")},
        "max": "" if profile.max is None else profile.max,
        "top": ", ".join(f"{str(one['value'])[:24]} ({one['rows']:,})" for one in repeated),
        "histogram": "".join(_BARS[-(-8 * one["rows"] // tallest)] for one in profile.histogram),
    }


COMMANDS: tuple[Callable[..., None], ...] = (signals, trace, profile, report, ui)
