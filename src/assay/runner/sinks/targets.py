"""The places outside the lake that a sink may write to."""

from pathlib import PurePosixPath

from assay.errors import UsageError
from assay.pipeline.script_tables import folder_of, normalized
from assay.planner.workspace import Workspace


def require_outside(folder: str, workspace: Workspace) -> None:
    project, tables = workspace.project, workspace.planning.lake.snapshot.tables.values()
    ours = [normalized(str(project.storage)), *(folder_of(table, project) for table in tables)]
    for place in ours:
        if _overlap(PurePosixPath(normalized(folder)), PurePosixPath(place)):
            raise UsageError(
                f"{folder} overlaps this pipeline's tables in {place}, and cannot be a sink."
            )


def _overlap(one: PurePosixPath, other: PurePosixPath) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
