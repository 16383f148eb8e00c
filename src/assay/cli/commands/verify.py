"""`assay verify`."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import Conf, Format, FormatOption, Paths, Storage, invocation
from assay.cli.output.rows import print_records, print_rows
from assay.cli.output.terminal import console, plain, say

if TYPE_CHECKING:
    from assay.operations.verify.verify import TableCheck

_JOURNAL = "(the journal)"


def verify(
    context: typer.Context,
    tables: Annotated[
        list[str] | None, typer.Argument(metavar="[TABLE]...", help="Default: every table.")
    ] = None,
    streams: Annotated[
        bool, typer.Option("--streams", help="Also replay streaming tables from their inputs.")
    ] = False,
    style: FormatOption = Format.TABLE,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Compute views again and compare, and check the journal, the files and the Delta logs."""
    from assay.cli.output.summary import progress
    from assay.operations.verify.verify import verify

    called = invocation(context)
    project = called.project(conf, path, storage)
    with TemporaryDirectory(prefix="assay-verify-") as folder, progress() as shown:
        table_checks = verify(project, tables or [], Path(folder), shown, streams=streams)
    if style is Format.TABLE:
        print_records(
            [_line(table_check) for table_check in table_checks], style, "There is no table."
        )
        for table_check in table_checks:
            _show_details(table_check)
    else:
        print_records([_record(table_check) for table_check in table_checks], style, "")
    say(_summary(table_checks), "bold")
    wrong = [table_check for table_check in table_checks if table_check.result == "differs"]
    if names := [
        table_check.table for table_check in wrong if table_check.table and table_check.rebuild
    ]:
        say(f"To rebuild: {called.command(storage)('run', '--full-refresh', ','.join(names))}")
    raise typer.Exit(int(bool(wrong)))


def _record(table_check: "TableCheck") -> dict[str, Any]:
    record = asdict(table_check)
    differences = record.pop("differences")
    return {**record, **differences}


def _line(table_check: "TableCheck") -> dict[str, Any]:
    skipped = ", ".join(f"{name} ({cause})" for name, cause in table_check.skipped.items())
    note = f"{table_check.note} Skipped: {skipped}." if skipped else table_check.note
    name = table_check.table or _JOURNAL
    return {
        "table": name,
        "rows": table_check.rows,
        "result": table_check.result,
        "note": note.strip(),
    }


def _show_details(table_check: "TableCheck") -> None:
    found = table_check.differences
    lines = list(table_check.problems)
    if found:
        lines.append(
            f"Rows that are stored and should not be: {found.unexpected:,}. "
            f"Rows that are missing: {found.missing:,}."
        )
    output = console(stderr=False)
    for line in [f"\n{table_check.table or _JOURNAL}:", *(f"  {one}" for one in lines)] * bool(
        lines
    ):
        output.print(plain(line), soft_wrap=True)
    marked = [("stored", row) for row in found.unexpected_rows]
    marked += [("computed", row) for row in found.missing_rows]
    if marked:
        cells = [[mark, *row.values()] for mark, row in marked]
        print_rows(["", *marked[0][1]], cells, Format.TABLE)


def _summary(table_checks: "list[TableCheck]") -> str:
    results = [table_check.result for table_check in table_checks]
    counts = ", ".join(f"{results.count(one):,} {one}" for one in dict.fromkeys(sorted(results)))
    sound = (
        ""
        if any(table_check.problems for table_check in table_checks)
        else (" The journal, the files and the Delta logs agree.")
    )
    return f"Tables: {counts or 'none'}.{sound}"
