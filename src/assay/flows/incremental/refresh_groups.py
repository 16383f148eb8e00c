"""Computes a view or an aggregate: all of it, or the groups that changed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timezone

from pyspark.errors import PySparkException

from assay.errors import AssayError, CodeError
from assay.execution import file_layout
from assay.execution.context import Materialized
from assay.execution.drop_duplicates import Deduplicator
from assay.execution.dropped_rows.stages import Stages
from assay.execution.origins import DUPLICATE, rank_steadily, unmarked
from assay.execution.query import FlowRun
from assay.execution.removal import of_flow, retract
from assay.flows.incremental import changed_rows, partial_state
from assay.flows.incremental.groups import OPENS, Groups, key_value
from assay.flows.incremental.key_ranges import KeyColumn, key_column
from assay.lake.change_feed import Bounds, ChangeFeed, overlapping
from assay.lake.state import rows_in
from assay.logical import build, columns, driving_path, tree
from assay.logical.functions import function_name
from assay.logical.refresh_keys import RefreshKey
from assay.logical.scans import Scan, bind, scans_in
from assay.logical.tree import Relation
from assay.logical.using_keys import with_bare_keys

ChangeFeeds = Mapping[str, ChangeFeed]


def compute_full(run: FlowRun, feeds: ChangeFeeds) -> None:
    """The flow's old rows are gone already."""
    partial_state.forget(run)
    plan, refresh_key = with_bare_keys(run.plan, run.context.schema_of), run.flow.shape.refresh_key
    counted = run.flow.shape.driving or driving_path.driving_scans(plan) or scans_in(plan)
    files = [file for scan in counted if scan.key in feeds for file in feeds[scan.key].files()]
    bind_all = run.binder(run.whole)
    tracer = run.counting_tracer(Deduplicator(run.context, bind_all))
    if refresh_key:
        groups = Groups(refresh_key, plan, run.context.schema_of, run.salt)
        merged = _merged(run, groups, feeds, None)
        tracer.group = lambda rows: groups.label(rows if merged is None else merged)
        plan = refresh_key.marked(plan)
    run.deliver(
        tracer, tracer.trace(plan), bind_all, lambda: rows_in(files), file_layout.like(files)
    )


def compute_groups(run: FlowRun, feeds: ChangeFeeds, refresh_key: RefreshKey) -> bool:
    """False if it ran in full after all, as the engine failed on a plan for the changed groups.

    Those plans are not the user's. They may meet a fault of the engine that the query does not, or
    raise an error on a part of a group. If the query itself is at fault, it fails again.
    """
    context = run.context
    roll_back = context.savepoint()
    try:
        _replace_groups(run, feeds, refresh_key)
    except AssayError as error:
        if not _is_of_the_plan(error):
            raise
        roll_back()
        retract(context, of_flow(columns.flow_tag(run.flow.name)))
        compute_full(replace(run, stages=Stages()), feeds)
        name, cause = context.compiled.name.rpartition(".")[2], error.message.splitlines()[0]
        context.notes.append(f"{name} ran whole, as the plan for its changes failed: {cause[:200]}")
        return False
    return True


def _is_of_the_plan(error: AssayError) -> bool:
    """The engine's errors that have a remedy, such as more memory, would only come again."""
    unexplained = isinstance(error.__cause__, PySparkException) and not error.hint
    return unexplained or isinstance(error, CodeError)


def _replace_groups(run: FlowRun, feeds: ChangeFeeds, refresh_key: RefreshKey) -> None:
    context = run.context
    groups = Groups(
        refresh_key, with_bare_keys(run.plan, context.schema_of), context.schema_of, run.salt
    )
    touched = _touched(run, groups, feeds)
    new = sum(
        feeds[scan.key].count_new(feeds[scan.key].new_files()) for scan in run.flow.shape.driving
    )
    if refresh_key.kind == "partition" and new:
        _count_unmatched(run, refresh_key.source(groups.plan), feeds)
    if not touched.count:
        context.row_counter.rows_in += new
        return
    row_filter = of_flow(columns.flow_tag(run.flow.name), touched, [columns.GROUP])
    by_origin = (
        touched.bounds(columns.INPUT) if refresh_key.kind == "origin" and not _pairs(run) else {}
    )
    retract(context, row_filter.within(by_origin))
    bounds = by_origin or _key_bounds(run, groups, touched)
    bind_near = run.binder(lambda scan: _near(feeds[scan.key], bounds))
    merged = _merged(run, groups, feeds, touched)

    def narrowed(rows: Relation) -> Relation:
        if merged is not None:
            return groups.only(merged, touched.rows)
        if (
            refresh_key.kind == "aggregate" and bounds
        ):  # whose input is not traced, and so not driving
            source = run.tracer(rank_steadily(context.schema_of)).trace(
                refresh_key.source(groups.plan)
            )
            source = build.where(source, build.call("isnull", build.column(DUPLICATE)))
            # A star among the aggregate's arguments must not take in the hidden columns.
            source = build.drop(source, (*columns.CARRIED, DUPLICATE))
            rows = _with_input(rows, bind_near(source))
        return groups.narrowed(rows, touched.rows, _times(touched))

    tracer = run.counting_tracer(Deduplicator(context, bind_near), narrowed)
    tracer.narrows = True
    run.deliver(tracer, tracer.trace(refresh_key.marked(groups.plan)), bind_near, lambda: new)


def lacks_groups(feeds: ChangeFeeds, refresh_key: RefreshKey) -> bool:
    """Whether some input rows have neither an origin nor a group of their own to be known by."""
    files = [file for feed in feeds.values() for file in (*feed.files(), *feed.removed_files())]
    unnamed = (
        max(file.filled(columns.INPUT), file.filled(columns.GROUP)) < file.rows for file in files
    )
    return refresh_key.kind == "origin" and any(unnamed)


def _count_unmatched(run: FlowRun, source: Relation, feeds: ChangeFeeds) -> None:
    """A row that a join loses below the windows is in no partition, so the new rows are tried."""
    tracer = run.counting_tracer(unmarked)
    tracer.trace(source)
    run.count_unmatched(
        tracer, run.binder(lambda scan: feeds[scan.key].new_rows(feeds[scan.key].new_files()))
    )


def _touched(run: FlowRun, groups: Groups, feeds: ChangeFeeds) -> Materialized:
    def has_rows(scan: Scan) -> bool:
        feed = feeds.get(scan.key)
        return bool(feed and (feed.new_files() if scan.world == "added" else feed.removed_files()))

    refresh_key, source = groups.refresh_key, groups.refresh_key.source(groups.plan)
    variants = changed_rows.changed_rows(source, has_rows)
    if refresh_key.kind == "origin":
        # A new row that the query filters out is read and counted too.
        variants += [
            one
            for end in driving_path.ends(source)
            for one in changed_rows.changed_rows(end, has_rows)
        ]
        variants = [refresh_key.marked(variant) for variant in variants]
    found = [groups.touched(run.tracer(unmarked, groups.label).trace(one)) for one in variants]
    if not found:
        return Materialized([], Relation())
    return run.context.materialize(
        bind(build.union(found), lambda scan: _in_its_world(run, scan, feeds))
    )


def _in_its_world(run: FlowRun, scan: Scan, feeds: ChangeFeeds) -> Relation:
    feed = feeds.get(scan.key)
    if scan.world == "none":
        return build.empty(scan.schema)
    if feed is None or scan.world == "new" or not feed.changes():
        return run.whole(scan)
    worlds: dict[str, Callable[[], Relation]] = {
        "added": lambda: feed.new_rows(feed.new_files()),
        "removed": feed.removed_rows,
        "old": lambda: build.union([feed.old_rows({}), feed.removed_rows()]),
    }
    return scan.fitted(worlds[scan.world]())


def _merged(
    run: FlowRun, groups: Groups, feeds: ChangeFeeds, touched: Materialized | None
) -> Relation | None:
    """Groups by time need no partial results: their rows lie together."""
    refresh_key = groups.refresh_key
    if refresh_key.kind != "aggregate" or refresh_key.deduplicates or _pairs(run):
        return None
    if run.context.late is not None:
        partial_state.forget(run)  # or they would be out of date once those rows are released
        return None
    if any(found.is_time for found in _key_columns(run, groups).values()):
        return None
    return partial_state.merged(run, groups, feeds, touched)


def _key_columns(run: FlowRun, groups: Groups) -> dict[int, KeyColumn]:
    if len(run.flow.shape.driving) != 1 or _pairs(run):
        return {}
    source, found = groups.refresh_key.source(groups.plan), {}
    for index, key in enumerate(groups.keys):
        value = key.unresolved_function.arguments[0] if function_name(key) == "window" else key
        stored = key_column(value, source, run.context.schema_of)
        if stored and (stored.is_time or value is key):
            found[index] = stored if value is key else stored.for_windows()
    return found


def _key_bounds(run: FlowRun, groups: Groups, touched: Materialized) -> Bounds:
    bounds = {}
    for index, stored in _key_columns(run, groups).items():
        windowed = function_name(groups.keys[index]) == "window"
        low, high = (OPENS, columns.CLOSES) if windowed else (key_value(index),) * 2
        known = touched.bounds(low, high)
        if (
            low in known
            and high in known
            and (found := stored.bounds(known[low][0], known[high][1]))
        ):
            bounds[stored.name] = found
    return bounds


def _near(feed: ChangeFeed, bounds: Bounds) -> Relation:
    return feed.rows(overlapping(feed.files(), bounds))


def _with_input(aggregate: Relation, rows: Relation) -> Relation:
    made = tree.copy(aggregate)
    made.aggregate.input.CopyFrom(rows)
    return made


def _pairs(run: FlowRun) -> bool:
    """Whether it joins streams, so that a row's origin may be that of either."""
    return any(scan.streaming for scan in (*run.flow.shape.joined, *run.flow.shape.looked_up))


def _times(touched: Materialized) -> tuple[datetime, datetime] | None:
    bounds = touched.bounds(OPENS, columns.CLOSES)
    if len(bounds) < 2:
        return None
    start, end = bounds[OPENS][0], bounds[columns.CLOSES][1]
    return _moment(str(start)), _moment(str(end))


def _moment(bound: str) -> datetime:
    return datetime.fromisoformat(bound).replace(tzinfo=timezone.utc)
