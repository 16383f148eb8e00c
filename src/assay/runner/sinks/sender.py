"""Sends a sink the published batches that it has yet to get, in order."""

from collections.abc import Callable
from functools import partial

from assay.connectors.connector import Batch, SinkWrite
from assay.connectors.registry import connector_for
from assay.errors import AssayError, UpdateError, UsageError, located
from assay.lake.change_feed import overlapping, read_files
from assay.lake.state import TableState
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.dataframes import frame
from assay.logical.scans import Scan
from assay.logical.tree import Relation
from assay.monitoring.events import SinkError
from assay.pipeline.api.sinks import Handler
from assay.pipeline.compiled import CompiledTable
from assay.pipeline.records import Dataset, Sink
from assay.planner.workspace import Workspace
from assay.runner.sinks.batch_writes import require_outside, write
from assay.runner.sinks.finality import check_sink
from assay.runner.sinks.progress import OUTBOX, Progress, progress_of, save_progress, unsent
from assay.sql.commands.records import Target, Write

_ORDER = (columns.CLOSES, *columns.ORIGIN)


def check(table: CompiledTable, workspace: Workspace) -> None:
    """Refuse, before anything is written, a sink that could not be sent its rows."""
    if (sink := table.dataset.sink) is None:
        return
    check_sink(table, workspace.compiler)
    if sink.format == "function":
        return
    connector, asked = connector_for(sink.format), _appending(sink, Relation())
    conf, paths = workspace.compiler.session.conf, workspace.project.path_map
    with located(table.dataset.place):
        connector.check_write(asked, table.schema, conf, paths)
        if not connector.sink_name(sink.options):
            require_outside(sink.target, workspace)
            connector.check_folder(asked, sink.target)


def send(dataset: Dataset, workspace: Workspace, sent: Callable[[int], None]) -> None:
    """Tells `sent` each batch's rows. A batch is noted after it is sent, so none is ever lost."""
    lake, engine = workspace.planning.lake, workspace.planning.engine
    if dataset.sink is None or (table := lake.snapshot.tables.get(dataset.name)) is None:
        return
    progress = progress_of(lake.store, table)
    if not (files := unsent(table, progress)):
        return
    waiting = read_files(lake.store, files, table.stored_schema())
    counted = build.aggregate(waiting, [columns.ENTRY], [build.alias(build.count(), "rows")])
    batches = sorted(tuple(row.values()) for row in engine.collect(counted).to_pylist())
    for entry, rows in (batch for batch in batches if batch[0] > progress.entry):
        own = overlapping(files, {columns.ENTRY: (entry, entry)})
        batch = table.but(files=tuple(file.but(part=columns.ROWS) for file in own))
        try:
            _send_batch(dataset.sink, batch, entry, progress.batches, workspace)
        except (UpdateError, UsageError, OSError) as cause:
            error = cause if isinstance(cause, AssayError) else UpdateError(f"{cause}.")
            short = workspace.planning.namespace.shorten(dataset.name)
            raise SinkError(
                f"The sink `{short}` is behind. {error.message}",
                hint=f"{error.hint} Its rows are kept, and the next run sends them.".lstrip(),
                place=error.place or dataset.place,
            ) from cause
        progress = Progress(entry=entry, batches=progress.batches + 1)
        save_progress(lake.store, table, progress)
        sent(rows)


def _send_batch(sink: Sink, batch: TableState, entry: int, number: int, space: Workspace) -> None:
    if sink.function:
        _call(sink.function, batch, entry, number, space)
        return
    engine, schema = space.planning.engine, batch.visible_schema()
    stored = read_files(space.planning.lake.store, batch.files, batch.stored_schema(OUTBOX))
    rows = _in_order(stored, batch, entry)
    asked, paths = _appending(sink, rows), space.project.path_map
    sent = SinkWrite(asked, Batch(batch.id, entry), sink.target, engine, rows, schema, paths)
    connector_for(sink.format).write(sent)


def _call(function: Handler, batch: TableState, entry: int, number: int, space: Workspace) -> None:
    """The user's DataFrame finds its rows by the table's name."""
    compiler = space.compiler
    stored = Scan("table", batch.name, batch.stored_schema(OUTBOX).json()).relation()
    before, compiler.tables = compiler.tables, {**compiler.tables, batch.name: batch}
    try:
        with compiler.session.writing_with(partial(write, space, Batch(batch.id, entry, number))):
            function(frame(_in_order(stored, batch, entry), compiler.session), number)
    finally:
        compiler.tables = before


def _appending(sink: Sink, rows: Relation) -> Write:
    target = Target(path=sink.options.get("path"))
    return Write(target=target, rows=rows, mode="append", format=sink.format, options=sink.options)


def _in_order(stored: Relation, table: TableState, entry: int) -> Relation:
    own = build.where(stored, call("==", column(columns.ENTRY), build.long(entry)))
    ordered = build.sort(own, (build.ordered(column(name)) for name in _ORDER))
    return build.select(ordered, table.visible_schema().names)
