"""`assay test`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import Format, FormatOption, Invocation, takes
from assay.cli.output.rows import print_records
from assay.cli.output.terminal import say
from assay.errors import UsageError
from assay.project.secrets import redact


@takes("conf")
def test(
    called: Invocation,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Default: the project's tests/.")
    ] = None,
    only: Annotated[
        str, typer.Option("-k", metavar="TEXT", help="Run only tests whose name contains this.")
    ] = "",
    style: FormatOption = Format.TABLE,
) -> None:
    """Run the YAML unit tests. They touch no table, source or sink."""
    from assay.testing.unit import cases, suite

    project = called.project
    named = [p if p.exists() else project.root / p for p in paths or ()]
    files = cases.files_in(named or [project.root / cases.FOLDER])
    found = [case for file in files for case in cases.cases_in(file)]
    if not (chosen := [case for case in found if only.lower() in case.name.lower()]):
        raise UsageError(f"There is no test{f' with `{only}` in its name' if only else ''}.")
    records = []
    for case, message in suite.run_cases(project, chosen):
        failure = message.replace(f"{project.root}{os.sep}", "")
        place = str(case.place).removeprefix(f"{project.root}{os.sep}")
        records.append(
            {"test": case.name, "place": place, "passed": not failure, "failure": redact(failure)}
        )
        if failure:
            say(f"FAILED  {case.name} ({place})", "bold red")
            say("\n".join(f"  {line}" for line in failure.splitlines()))
        else:
            say(f"passed  {case.name}", "green")
    failed = sum(not record["passed"] for record in records)
    say(f"{len(records) - failed} passed, {failed} failed.", "bold")
    if style is not Format.TABLE:
        print_records(records, style, "")
    raise typer.Exit(int(failed > 0))
