"""Runs a stream to the end of what is there, as a flow that is named after its checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame

from assay.errors import UnsupportedError
from assay.flows.context import Standing
from assay.flows.flow_update import FlowUpdate
from assay.lake.change_feed import Changes, Feed
from assay.lake.journal.journal import Mode
from assay.lake.state import Definition, TableState
from assay.lake.transaction import Draft
from assay.logical import columns, functions, tree
from assay.logical.dataframes import frame
from assay.logical.scans import Leaf, leaves
from assay.logical.tree import Relation
from assay.pipeline import table_schema
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.shapes import Form
from assay.pipeline.source_reads import OpenReads
from assay.scripts import checkpoints, schemas, table_write, targets, write_schema
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Write

_BATCH = "assay.batch"
_SKIPPING = ("ignorechanges", "ignoredeletes", "skipchangecommits")


@dataclass(frozen=True)
class Stream:
    write: Write
    checkpoint: str
    output_mode: str = "append"
    each_batch: Callable[[DataFrame, int], object] | None = None
    operation: str = "STREAMING UPDATE"


def catch_up(house: Lakehouse, stream: Stream) -> int:
    """Gives how many rows it has read."""
    if stream.each_batch is None:
        return _fill(house, stream)
    _hand_over(house, stream, stream.each_batch, again=False)  # a batch that failed comes first
    read = _fill(house, stream)
    _hand_over(house, stream, stream.each_batch, again=read > 0)
    return read


def _fill(house: Lakehouse, stream: Stream) -> int:
    read, more = 0, True
    while more:
        with house.scope.action():
            house.lock()
            if _table_of(house, stream) is None and stream.write.target.name:
                house.publish("CREATE TABLE", partial(_found, house, stream))
            stage = partial(_stage, house, stream, house.scope.new_reads())
            count, more = house.publish(stream.operation, stage)
            read += count
    return read


def _found(house: Lakehouse, stream: Stream, draft: Draft) -> None:
    """Spark makes a named table first, as a version of its own."""
    draft.put(_prepared(house, stream, house.scope.new_reads())[0])


def _table_of(house: Lakehouse, stream: Stream) -> TableState | None:
    if stream.each_batch:
        return house.tables.get(checkpoints.waiting_room(stream.checkpoint))
    table = targets.find(house, stream.write.target)
    return table and targets.own(house, table)


def _prepared(
    house: Lakehouse, stream: Stream, reads: OpenReads
) -> tuple[TableState, CompiledFlow]:
    stored = _table_of(house, stream)
    name = checkpoints.flow_name(stored, stream.checkpoint, house.lake.snapshot.number)
    state, rows = stored.flows.get(name) if stored else None, stream.write.rows or Relation()
    with house.scope.opening_with(lambda request: reads.open("", name, request, stored)):
        plan = house.catalog.resolve(rows)
        used = {leaf.name for leaf in leaves(plan) if leaf.kind == "source"}
        if reads.follow_move("", name, used, stored) or (state is None and reads.look_further()):
            plan = house.catalog.resolve(rows)
    write = replace(stream.write, existing=True, casting=True) if stored else stream.write
    if not stream.each_batch:
        plan = write_schema.arranged(house, plan, stored, write)
    flow = table_write.flow_of(house, name, plan, reads.of("", name), state)
    _check_mode(stream, flow)
    table_schema.check_output(flow.schema)
    if state and state.lands_directly and not flow.direct:
        raise UnsupportedError(
            "The stream's query now needs input that its checkpoint did not keep.",
            hint="Undo the change, or start from a new checkpoint.",
        )
    if not stream.each_batch:
        table = write_schema.defined(house, stored, write, flow.schema)
        schemas.refuse_given_identities(table.visible_schema(), flow.schema.names)
        return table, flow
    schema = table_schema.storable(flow.schema.toNullable()).json()
    if stored:
        return stored.but(definition=stored.definition.but(columns=schema)), flow
    return targets.unseen(
        checkpoints.waiting_room(stream.checkpoint), Definition(columns=schema)
    ), flow


def _stage(house: Lakehouse, stream: Stream, reads: OpenReads, draft: Draft) -> tuple[int, bool]:
    table, flow = _prepared(house, stream, reads)
    _refuse_skipping(house, stream, table, flow)
    mode: Mode = "append" if flow.shape.form is Form.ROWS else "incremental"
    with table_write.working(house, draft, table, flow, mode) as work:
        if stream.output_mode == "complete" and flow.name not in table.flows:
            table_write.take_away(work, table_write.rows_and_rejects(work.table))
        standing = Standing(draft.base.tables.get(table.name), False, False)
        update = FlowUpdate(
            work, work.compiled.flows[0], standing, table_write.surroundings(house, work)
        )
        update.run()
    house.outcome.held += [file for file in work.compiled.held if file not in house.outcome.held]
    return work.tally.rows_in, update.more


def _check_mode(stream: Stream, flow: CompiledFlow) -> None:
    if not flow.streaming:
        raise AnalysisError("These rows are not a stream.", hint="Write them with `write`.")
    aggregates = any(
        (tree.kind(node) == "aggregate" or functions.aggregates(node))
        and any(leaf.streaming for leaf in leaves(node))
        for node in tree.walk(flow.plan)
    )
    mode = stream.output_mode
    if mode == "complete" and not aggregates:
        raise AnalysisError("The output mode `complete` needs an aggregate.")
    if mode == "append" and aggregates and not flow.watermarked:
        raise AnalysisError("An aggregate in the output mode `append` needs a watermark.")
    if mode == "update" and not stream.each_batch:
        raise AnalysisError("A Delta table does not take the output mode `update`.")
    repeats = flow.shape.form is Form.WHOLE or (mode == "append" and aggregates)
    if stream.each_batch and mode != "complete" and repeats:
        why = flow.shape.why_whole or "its windows would be handed over before they close"
        raise UnsupportedError(
            f"foreachBatch is not supported for this stream in the mode `{mode}`, as {why}.",
            hint="Write the stream to a table, and read that.",
        )


def _refuse_skipping(
    house: Lakehouse, stream: Stream, table: TableState, flow: CompiledFlow
) -> None:
    """A stream here follows its input's changes, which is the opposite of what these ask."""
    reads = [node.read for node in tree.walk(stream.write.rows or Relation())]
    options = [
        item
        for r in reads
        for item in (*r.named_table.options.items(), *r.data_source.options.items())
    ]
    asked = [key for key, value in options if key.lower() in _SKIPPING and value.lower() == "true"]
    state = table.flows.get(flow.name)
    for leaf in flow.inputs if asked and state else ():
        if state and leaf.kind == "table" and leaf.streaming:
            position = state.positions.get(leaf.key, 0)
            if (
                Feed(house.lake.store, house.tables[leaf.name], position=position).changes()
                > Changes.APPENDED
            ):
                raise UnsupportedError(
                    f"`{asked[0]}` is not supported, and rows were taken out of "
                    f"`{house.project.namespace.shorten(leaf.name)}`.",
                    hint="Without the option, the stream takes out what came of those rows too.",
                )


def _hand_over(
    house: Lakehouse, stream: Stream, each_batch: Callable[[DataFrame, int], object], *, again: bool
) -> None:
    """The batch waits in a table until the function has returned, so a failure loses no row."""
    house.lock()
    table, complete = _table_of(house, stream), stream.output_mode == "complete"
    if table is None or not table.rows():
        return
    properties = table.definition.properties
    if (
        complete
        and not again
        and properties.get("assay.handed") == str(table.part(columns.ROWS).changed)
    ):
        return
    number = int(properties.get(_BATCH, 0))
    each_batch(
        frame(Leaf("table", table.name, table.definition.columns).relation(), house.session), number
    )
    noted = {
        **properties,
        _BATCH: str(number + 1),
        "assay.handed": str(table.part(columns.ROWS).changed),
    }

    def stage(draft: Draft) -> None:
        draft.put(draft.tables[table.name].but(definition=table.definition.but(properties=noted)))
        if not complete:
            draft.remove(table.name, table.files_of())

    with house.scope.action():
        house.publish(stream.operation, stage)
