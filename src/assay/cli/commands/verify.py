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
    from assay.operations.verify.tables import Verdict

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
    from assay.operations.verify.tables import verify

    called = invocation(context)
    project = called.project(conf, path, storage)
    with TemporaryDirectory(prefix="assay-verify-") as folder, progress() as shown:
        verdicts = verify(project, tables or [], Path(folder), shown, streams=streams)
    if style is Format.TABLE:
        print_records([_line(verdict) for verdict in verdicts], style, "There is no table.")
        for verdict in verdicts:
            _show_details(verdict)
    else:
        print_records([_record(verdict) for verdict in verdicts], style, "")
    say(_summary(verdicts), "bold")
    wrong = [verdict for verdict in verdicts if verdict.result == "differs"]
    if names := [verdict.table for verdict in wrong if verdict.table and verdict.rebuild]:
        say(f"To rebuild: {called.command(storage)('run', '--full-refresh', ','.join(names))}")
    raise typer.Exit(int(bool(wrong)))


def _record(verdict: "Verdict") -> dict[str, Any]:
    record = asdict(verdict)
    differences = record.pop("differences")
    return {**record, **differences}


def _line(verdict: "Verdict") -> dict[str, Any]:
    skipped = ", ".join(f"{name} ({cause})" for name, cause in verdict.skipped.items())
    note = f"{verdict.note} Skipped: {skipped}." if skipped else verdict.note
    name = verdict.table or _JOURNAL
    return {"table": name, "rows": verdict.rows, "result": verdict.result, "note": note.strip()}


def _show_details(verdict: "Verdict") -> None:
    found = verdict.differences
    lines = list(verdict.problems)
    if found:
        lines.append(
            f"Rows that are stored and should not be: {found.unexpected:,}. "
            f"Rows that are missing: {found.missing:,}."
        )
    output = console(stderr=False)
    for line in [f"\n{verdict.table or _JOURNAL}:", *(f"  {one}" for one in lines)] * bool(lines):
        output.print(plain(line), soft_wrap=True)
    marked = [("stored", row) for row in found.unexpected_rows]
    marked += [("computed", row) for row in found.missing_rows]
    if marked:
        cells = [[mark, *row.values()] for mark, row in marked]
        print_rows(["", *marked[0][1]], cells, Format.TABLE)


def _summary(verdicts: "list[Verdict]") -> str:
    results = [verdict.result for verdict in verdicts]
    counts = ", ".join(f"{results.count(one):,} {one}" for one in dict.fromkeys(sorted(results)))
    sound = (
        ""
        if any(verdict.problems for verdict in verdicts)
        else (" The journal, the files and the Delta logs agree.")
    )
    return f"Tables: {counts or 'none'}.{sound}"
