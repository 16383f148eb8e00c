"""Carries out `df.write` in a sink's function, through the connector of its format."""

from assay.connectors.connector import Batch, SinkWrite
from assay.connectors.registry import connector_for
from assay.errors import CodeError
from assay.logical.scans import is_streaming
from assay.logical.tree import Relation
from assay.pipeline.api.sinks import mapped_folder
from assay.planner.workspace import Workspace
from assay.runner.sinks.targets import require_outside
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
