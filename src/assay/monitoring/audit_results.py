"""Runs the pipeline's audits on the tables as one update left them."""

from collections.abc import Mapping

from assay.lake.lake import Lake
from assay.lake.state import TableState
from assay.monitoring.published_code import published_workspace
from assay.project.project import Project


def audit_results(project: Project, lake: Lake, tables: Mapping[str, TableState]) -> dict[str, int]:
    """How many rows each audit finds."""
    with published_workspace(project, lake) as workspace:
        compiler, engine = workspace.compiler, workspace.planning.engine
        compiler.tables = tables
        return {a.name: engine.count(compiler.audit(a)[0]) for a in compiler.pipeline.audits}
