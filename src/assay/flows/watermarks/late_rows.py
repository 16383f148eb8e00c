"""`late_rows: quarantine`: the rows that Spark would drop behind the watermark are quarantined.

Their origins are kept in a part of the table, so that they stay out when a group is computed again.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from pyspark.sql.types import StructType

from assay.execution.context import ExecutionContext
from assay.execution.expectations import stamps
from assay.execution.input_rows import count_late, reject
from assay.execution.origins import unmarked
from assay.execution.query import FlowRun, new_rows_of
from assay.execution.removal import RowFilter, clear, of_flow, take_out
from assay.lake.change_feed import ChangeFeed
from assay.logical import build, columns, keys, tree
from assay.logical.build import alias, call, column, literal
from assay.logical.clock import names_in
from assay.logical.event_time import event_time, first_watermarks
from assay.logical.functions import function_name
from assay.logical.refresh_keys import key_expressions
from assay.logical.scans import Scan, is_streaming
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import FlowKind
from assay.pipeline.tables.table_schema import shared_columns

_TIME = columns.TYPES[columns.LANDED]
_UNTIL = columns.PREFIX + "until"


def part_of(flow: str) -> str:
    return f"late-{columns.flow_tag(flow):08x}"


def forget(context: ExecutionContext, flow: str) -> None:
    """A replay reads all its input at once, so that no row is late."""
    if part_of(flow) in context.table.parts:
        clear(context, part_of(flow))
        take_out(context, columns.QUARANTINE, of_flow(columns.flow_tag(part_of(flow))))


def _release(context: ExecutionContext, flow: str, removed: Relation) -> None:
    """These input rows are gone, and others may take their origins."""
    gone = RowFilter(listed=removed, names=columns.ORIGIN, values=[*map(column, columns.ORIGIN)])
    take_out(context, part_of(flow), gone)
    own = of_flow(columns.flow_tag(part_of(flow)))
    take_out(context, columns.QUARANTINE, replace(gone, condition=own.condition, bounds=own.bounds))


def _hold_back(
    run: FlowRun, new_rows: Callable[[Scan], Relation], watermark: datetime | None
) -> None:
    context, part = run.context, part_of(run.flow.name)
    for node, until in _stateful_uses(run.plan) if watermark else ():
        traced = run.binder(new_rows)(run.tracer(unmarked).with_origins(node.with_watermark.input))
        timed = build.select(traced, [*columns.ORIGIN, alias(until, _UNTIL)])
        end = (
            build.field(column(_UNTIL), "end")
            if function_name(until) == "window"
            else column(_UNTIL)
        )
        last = build.aggregate(
            timed, columns.ORIGIN, [alias(call("max", build.cast(end, _TIME)), "last")]
        )
        late = context.materialize(
            build.select(
                build.where(last, call("<=", column("last"), literal(watermark))), columns.ORIGIN
            )
        )
        count_late(context, late.count)
        if not late.count:
            continue
        context.note(part, columns=StructType().json())
        context.add(part, late.files)
        if run.flow.shape.kind is not FlowKind.APPEND:
            _quarantine(
                run,
                keys.matching(traced, [*map(column, columns.ORIGIN)], late.rows, columns.ORIGIN),
            )


def list_late_rows(
    run: FlowRun, feeds: Mapping[str, ChangeFeed], watermark: datetime | None, quarantines: bool
) -> None:
    """Bring the flow's list of late rows up to date, before its query runs."""
    context, name = run.context, run.flow.name
    if _listed(context, name) is not None:
        for feed in (feed for feed in feeds.values() if feed.removed_files()):
            _release(context, name, feed.removed_rows())
    context.late = None
    if quarantines:
        _hold_back(run, new_rows_of(feeds), watermark)
    context.late = _listed(context, name)


def _listed(context: ExecutionContext, flow: str) -> Relation | None:
    files = context.table.files_of(part_of(flow))
    return build.aggregate(context.rows_of(files, part_of(flow)), columns.ORIGIN) if files else None


def _quarantine(run: FlowRun, rows: Relation) -> None:
    """An aggregate's input row has only some of the table's columns, such as its keys."""
    context = run.context
    shared = shared_columns(context.engine.schema(rows), context.compiled.schema)
    marks = {
        columns.REASON: literal("late"),
        **stamps(context, columns.flow_tag(part_of(run.flow.name))),
    }
    kept = build.select(rows, [*shared, *columns.ORIGIN, columns.LANDED])
    reject(context, build.with_columns(kept, marks))


def _stateful_uses(plan: Relation) -> Iterator[tuple[Relation, Expression]]:
    """Only an operator that keeps state drops rows. Gives what it sets against the watermark."""
    for watermark in first_watermarks(plan):
        above = [
            node for node in tree.walk(plan) if any(below == watermark for below in tree.walk(node))
        ]
        until = next(
            filter(None, (_compared(node, event_time(watermark)) for node in reversed(above))), None
        )
        if until is not None:
            yield watermark, until


def _compared(node: Relation, time: Expression) -> Expression | None:
    if tree.kind(node) == "deduplicate" or (
        tree.kind(node) == "join" and all(map(is_streaming, tree.inputs(node)))
    ):
        return time
    for key in key_expressions(node):
        if function_name(key) == "window":
            return call("window", time, *key.unresolved_function.arguments[1:])
        if key.HasField("unresolved_attribute") and names_in(time) <= names_in(key):
            return time
    return None
