"""Carries out `df.write` in a sink's function, and keeps every sink out of the lake's folders."""

from pathlib import PurePosixPath

from assay.connectors.connector import Batch, SinkWrite
from assay.connectors.registry import connector_for
from assay.errors import CodeError, UsageError
from assay.logical.scans import is_streaming
from assay.logical.tree import Relation
from assay.pipeline.api.sinks import mapped_folder
from assay.pipeline.script_tables import folder_of, normalized
from assay.planner.workspace import Workspace
from assay.sql.commands.records import Write


def write(workspace: Workspace, batch: Batch, asked: Write) -> None:
    engine, session = workspace.planning.engine, workspace.compiler.session
    written = asked.rows or Relation()
    if is_streaming(workspace.compiler.catalog.resolve(session.catalog.qualified(written))):
        raise CodeError("These rows are a stream.", hint="Write the batch that the function gets.")
    rows = session.bound(written)
    schema = engine.schema(rows)
    connector, paths = connector_for(asked.format), workspace.project.path_map
    connector.check_write(asked, schema, session.conf, paths)
    folder = "" if connector.sink_name(asked.options) else _folder(workspace, asked)
    connector.check_folder(asked, folder)
    connector.write(SinkWrite(asked, batch, folder, engine, rows, schema, paths))


def _folder(workspace: Workspace, asked: Write) -> str:
    target, names = asked.target, workspace.compiler.session.catalog.used
    if not target.path and not target.name:
        raise CodeError("The write has neither a table's name nor a path.")
    name = "" if target.path else names.complete(target.name)
    if name in workspace.compiler.pipeline.datasets:
        raise CodeError(f"{target} is a table of this pipeline, and cannot be a sink.")
    folder = mapped_folder(workspace.project, target.path, name)
    require_outside(folder, workspace)
    return folder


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
