"""Keeps an aggregate's partial results, where its groups are large enough to gain by them."""

from collections.abc import Mapping

from pyspark.sql.types import StructType

from assay.errors import CodeError
from assay.execution.context import Spool
from assay.execution.origins import unmarked
from assay.execution.query import FlowRun
from assay.execution.removal import Selection, clear, take_out
from assay.flows.incremental import partial_aggregates
from assay.flows.incremental.groups import Groups
from assay.lake.change_feed import Feed, overlapping
from assay.lake.state import rows_in
from assay.logical import build, columns, keys
from assay.logical.build import alias, call, column
from assay.logical.scans import Leaf
from assay.logical.schemas import parse_schema, visible_schema
from assay.logical.tree import Relation

FEWEST_ROWS = 200_000
ROWS_PER_PARTIAL = 10

_NOT_WORTH = StructType().json()
_INPUT = call("coalesce", column(columns.INPUT), build.long(0))


def part_of(run: FlowRun) -> str:
    return f"partials-{columns.flow_tag(run.flow.name):08x}"


def forget(run: FlowRun) -> None:
    if (part := part_of(run)) in run.work.table.parts:
        clear(run.work, part)
        run.work.draft.note(run.work.table.name, part, columns=None)


def merged(
    run: FlowRun, groups: Groups, feeds: Mapping[str, Feed], touched: Spool | None
) -> Relation | None:
    """The aggregate's rows from partial results that are brought up to date, if it keeps any."""
    work, part = run.work, part_of(run)
    kept = work.table.part(part).columns
    stored = sum(rows_in(feeds[leaf.key].files()) for leaf in run.flow.shape.driving)
    if kept == _NOT_WORTH or (kept is None and stored < FEWEST_ROWS):
        return None
    aggregate = groups.pivot.node(groups.plan)
    split = partial_aggregates.split(aggregate, work.schema_of)
    if split is None:
        return None
    traced = run.tracer(unmarked).trace(aggregate.aggregate.input)
    if kept and touched and parse_schema(kept).names == split.names:
        _refresh(run, split, traced, feeds, touched)
    else:  # also where an earlier release has kept other parts
        forget(run)
        _start(run, groups, split, run.binder(run.whole)(split.partial(traced)), stored)
    if work.table.part(part).columns == _NOT_WORTH:
        return None
    return split.merge(work.rows_of(work.table.files_of(part), part))


def _start(
    run: FlowRun, groups: Groups, split: partial_aggregates.Split, rows: Relation, stored: int
) -> None:
    work, part = run.work, part_of(run)
    work.draft.note(work.table.name, part, columns=_NOT_WORTH)
    schema = visible_schema(work.engine.schema(rows)).toNullable()
    if not _can_stand_in(run, groups, split.merge(build.empty(schema))):
        return
    spooled = work.spool(rows)
    if spooled.count * ROWS_PER_PARTIAL <= stored:
        work.draft.note(work.table.name, part, columns=schema.json())
        work.add(part, spooled.files)


def _can_stand_in(run: FlowRun, groups: Groups, merger: Relation) -> bool:
    """Not if the query goes on to name a key by the DataFrame or the table that it came from."""
    tracer = run.tracer(unmarked, lambda _: groups.label(merger))
    try:
        run.work.schema_of(tracer.trace(groups.pivot.marked(groups.plan)))
    except CodeError:
        return False
    return True


def _refresh(
    run: FlowRun,
    split: partial_aggregates.Split,
    traced: Relation,
    feeds: Mapping[str, Feed],
    touched: Spool,
) -> None:
    work, part = run.work, part_of(run)
    inputs = build.select(touched.rows, [alias(_INPUT, columns.INPUT)])
    bounds = touched.bounds(columns.INPUT)
    take_out(
        work, part, Selection(listed=inputs, names=[columns.INPUT], values=[_INPUT], bounds=bounds)
    )

    def near(leaf: Leaf) -> Relation:
        feed = feeds[leaf.key]
        return feed.rows(overlapping(feed.files(), bounds))

    rows = keys.matching(traced, [_INPUT], inputs, [columns.INPUT])
    work.add(part, work.spool(run.binder(near)(split.partial(rows))).files)
