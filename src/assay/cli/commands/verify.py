"""`assay verify`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import print_records, print_rows
from assay.cli.output.terminal import say, show

if TYPE_CHECKING:
    from assay.operations.verify.verify import TableCheck

_JOURNAL = "(the journal)"


@takes("conf", "path", "storage")
def verify(
    called: Invocation,
    tables: Annotated[
        list[str] | None, typer.Argument(metavar="TABLE", help="Default: every table.")
    ] = None,
    streams: Annotated[
        bool, typer.Option("--streams", help="Also replay streaming tables from their inputs.")
    ] = False,
    style: FormatOption = Format.TABLE,
) -> None:
    """Compare views with a full recompute, and check the journal, files and Delta logs."""
    from assay.cli.output.summary import progress
    from assay.operations.verify.verify import verify

    with progress() as shown:
        checks = verify(called.project, tables or [], shown, streams=streams)
    if style is Format.TABLE:
        print_records([_line(check) for check in checks], style, "There is no table.")
        for check in checks:
            _show_details(check)
    else:
        print_records([_record(check) for check in checks], style, "")
    say(_summary(checks), "bold")
    wrong = [check for check in checks if check.result == "differs"]
    if names := [check.table for check in wrong if check.table and check.rebuild]:
        say(f"To rebuild: {called.command('run', '--full-refresh', ','.join(names))}")
    raise typer.Exit(int(bool(wrong)))


def _record(check: "TableCheck") -> dict[str, Any]:
    record = asdict(check)
    differences = record.pop("differences")
    return {**record, **differences}


def _line(check: "TableCheck") -> dict[str, Any]:
    skipped = ", ".join(f"{name} ({cause})" for name, cause in check.skipped.items())
    note = f"{check.note} Skipped: {skipped}." if skipped else check.note
    name = check.table or _JOURNAL
    return {"table": name, "rows": check.rows, "result": check.result, "note": note.strip()}


def _show_details(check: "TableCheck") -> None:
    found = check.differences
    lines = list(check.problems)
    if found:
        lines.append(
            f"Rows that are stored and should not be: {found.unexpected:,}. "
            f"Rows that are missing: {found.missing:,}."
        )
    if lines:
        show("\n  ".join([f"\n{check.table or _JOURNAL}:", *lines]))
    marked = [("extra", row) for row in found.unexpected_rows]
    marked += [("missing", row) for row in found.missing_rows]
    if marked:
        cells = [[mark, *row.values()] for mark, row in marked]
        print_rows(["", *marked[0][1]], cells, Format.TABLE)


def _summary(checks: "list[TableCheck]") -> str:
    results = [check.result for check in checks]
    counts = ", ".join(f"{results.count(one):,} {one}" for one in dict.fromkeys(sorted(results)))
    damaged = any(check.problems for check in checks)
    sound = "" if damaged else " The journal, the files and the Delta logs agree."
    return f"Tables: {counts or 'none'}.{sound}"
