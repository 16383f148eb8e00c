"""Keeps an aggregate's partial results, where its groups are large enough to gain by them."""

from collections.abc import Mapping

from pyspark.sql.types import StructType

from assay.errors import CodeError
from assay.execution.context import Materialized
from assay.execution.origins import unmarked
from assay.execution.query import FlowRun
from assay.execution.removal import RowFilter, clear, take_out
from assay.flows.incremental import partial_aggregates
from assay.flows.incremental.file_skipping import joins_streams, key_columns
from assay.flows.incremental.groups import Groups
from assay.lake.change_feed import ChangeFeed, overlapping
from assay.lake.state import rows_in
from assay.logical import build, columns, keys
from assay.logical.build import alias, call, column
from assay.logical.scans import Scan
from assay.logical.schemas import parse_schema, visible_schema
from assay.logical.tree import Relation

FEWEST_ROWS = 200_000
ROWS_PER_PARTIAL = 10

_NOT_WORTH = StructType().json()
_INPUT = call("coalesce", column(columns.INPUT), build.long(0))


def part_of(run: FlowRun) -> str:
    return f"partials-{columns.flow_tag(run.flow.name):08x}"


def forget(run: FlowRun) -> None:
    if (part := part_of(run)) in run.context.table.parts:
        clear(run.context, part)
        run.context.note(part, columns=None)


def _merged(
    run: FlowRun, groups: Groups, feeds: Mapping[str, ChangeFeed], touched: Materialized | None
) -> Relation | None:
    """The aggregate's rows from partial results that are brought up to date, if it keeps any."""
    context, part = run.context, part_of(run)
    kept = context.table.part(part).columns
    stored = sum(rows_in(feeds[scan.key].files()) for scan in run.flow.shape.driving)
    if kept == _NOT_WORTH or (kept is None and stored < FEWEST_ROWS):
        return None
    aggregate = groups.refresh_key.node(groups.plan)
    split = partial_aggregates.split(aggregate, context.schema_of)
    if split is None:
        return None
    traced = run.tracer(unmarked).with_origins(aggregate.aggregate.input)
    if kept and touched and parse_schema(kept).names == split.names:
        _refresh(run, split, traced, feeds, touched)
    else:  # also where an earlier release has kept other parts
        forget(run)
        _start(run, groups, split, run.binder(run.whole)(split.partial(traced)), stored)
    if context.table.part(part).columns == _NOT_WORTH:
        return None
    return split.merge(context.rows_of(context.table.files_of(part), part))


def _start(
    run: FlowRun,
    groups: Groups,
    split: partial_aggregates.TwoPhaseAggregate,
    rows: Relation,
    stored: int,
) -> None:
    context, part = run.context, part_of(run)
    context.note(part, columns=_NOT_WORTH)
    schema = visible_schema(context.engine.schema(rows)).toNullable()
    if not _can_stand_in(run, groups, split.merge(build.empty(schema))):
        return
    materialized = context.materialize(rows)
    if materialized.count * ROWS_PER_PARTIAL <= stored:
        context.note(part, columns=schema.json())
        context.add(part, materialized.files)


def _can_stand_in(run: FlowRun, groups: Groups, merger: Relation) -> bool:
    """Not if the query goes on to name a key by the DataFrame or the table that it came from."""
    tracer = run.tracer(unmarked, lambda _: groups.label(merger))
    try:
        run.context.schema_of(tracer.with_origins(groups.refresh_key.marked(groups.plan)))
    except CodeError:
        return False
    return True


def _refresh(
    run: FlowRun,
    split: partial_aggregates.TwoPhaseAggregate,
    traced: Relation,
    feeds: Mapping[str, ChangeFeed],
    touched: Materialized,
) -> None:
    context, part = run.context, part_of(run)
    inputs = build.select(touched.rows, [alias(_INPUT, columns.INPUT)])
    bounds = touched.bounds(columns.INPUT)
    take_out(
        context,
        part,
        RowFilter(listed=inputs, names=[columns.INPUT], values=[_INPUT], bounds=bounds),
    )

    def near(scan: Scan) -> Relation:
        feed = feeds[scan.key]
        return feed.rows(overlapping(feed.files(), bounds))

    rows = keys.matching(traced, [_INPUT], inputs, [columns.INPUT])
    context.add(part, context.materialize(run.binder(near)(split.partial(rows))).files)


def merged_partials(
    run: FlowRun, groups: Groups, feeds: Mapping[str, ChangeFeed], touched: Materialized | None
) -> Relation | None:
    """Groups by time need no partial results: their rows lie together."""
    refresh_key = groups.refresh_key
    if refresh_key.kind != "aggregate" or refresh_key.deduplicates or joins_streams(run):
        return None
    if run.context.late is not None:
        forget(run)  # or they would be out of date once those rows are released
        return None
    if any(found.is_time for found in key_columns(run, groups).values()):
        return None
    return _merged(run, groups, feeds, touched)
