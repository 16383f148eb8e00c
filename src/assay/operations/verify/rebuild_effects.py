"""Shows what would change if streaming tables were rebuilt with the current code and lookups."""

from collections.abc import Iterable

from assay.logical import build
from assay.operations.verify.nondeterminism import STAMP
from assay.operations.verify.verify import TableCheck, verify
from assay.project.project import Project


def side_effects(project: Project, tables: Iterable[str]) -> list[str]:
    """A line for each table that may come out differently, apart from its update timestamps."""
    names = [build.quote_table(name) for name in tables]
    checks = verify(project, names, streams=True)
    return [f"{one.table}: {change}" for one in checks if (change := _change(one))]


def _change(check: TableCheck) -> str:
    if found := check.differences:
        return f"of its rows, {found.unexpected:,} would be removed and {found.missing:,} added."
    if check.result != "same":
        return check.note or " ".join(check.problems)
    varying = [name for name, cause in check.skipped.items() if cause != STAMP]
    return f"every row would get a new value in {', '.join(varying)}." if varying else ""
