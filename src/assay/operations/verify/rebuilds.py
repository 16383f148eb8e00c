"""What it would change to build streaming tables again, with today's code and lookups."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from assay.logical import build
from assay.operations.verify.nondeterminism import STAMP
from assay.operations.verify.tables import Verdict, verify
from assay.project.project import Project


def side_effects(project: Project, tables: Iterable[str]) -> list[str]:
    """A line for each table that is not sure to come out as it is, apart from its stamps."""
    names = [build.quote_table(name) for name in tables]
    with TemporaryDirectory(prefix="assay-verify-") as folder:
        verdicts = verify(project, names, Path(folder), streams=True)
    return [f"{one.table}: {change}" for one in verdicts if (change := _change(one))]


def _change(verdict: Verdict) -> str:
    if found := verdict.differences:
        return f"of its rows, {found.unexpected:,} would go and {found.missing:,} would come."
    if verdict.result != "same":
        return verdict.note or " ".join(verdict.problems)
    drawn = [name for name, cause in verdict.skipped.items() if cause != STAMP]
    return f"every row would get a new value in {', '.join(drawn)}." if drawn else ""
