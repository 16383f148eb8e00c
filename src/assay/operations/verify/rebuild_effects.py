"""What it would change to build streaming tables again, with today's code and lookups."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from assay.logical import build
from assay.operations.verify.nondeterminism import STAMP
from assay.operations.verify.verify import TableCheck, verify
from assay.project.project import Project


def side_effects(project: Project, tables: Iterable[str]) -> list[str]:
    """A line for each table that is not sure to come out as it is, apart from its stamps."""
    names = [build.quote_table(name) for name in tables]
    with TemporaryDirectory(prefix="assay-verify-") as folder:
        table_checks = verify(project, names, Path(folder), streams=True)
    return [f"{one.table}: {change}" for one in table_checks if (change := _change(one))]


def _change(table_check: TableCheck) -> str:
    if found := table_check.differences:
        return f"of its rows, {found.unexpected:,} would go and {found.missing:,} would come."
    if table_check.result != "same":
        return table_check.note or " ".join(table_check.problems)
    drawn = [name for name, cause in table_check.skipped.items() if cause != STAMP]
    return f"every row would get a new value in {', '.join(drawn)}." if drawn else ""
