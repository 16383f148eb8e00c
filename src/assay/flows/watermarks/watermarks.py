"""Counts late rows, and checks time windows once they have closed."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from itertools import takewhile

from assay.execution.expectations import broken
from assay.execution.input_rows import count_late
from assay.execution.origins import unmarked
from assay.execution.query import FlowRun
from assay.execution.violations import stop_on
from assay.lake.state import DataFile
from assay.logical import build, columns, driving_path
from assay.logical.build import alias, call, column, literal
from assay.logical.event_time import delay_of, event_time, first_watermarks
from assay.logical.scans import Scan
from assay.logical.tree import Expression, Relation

_TIME = columns.TYPES[columns.LANDED]
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_FIRST, _LAST = (end.replace(tzinfo=timezone.utc) for end in (datetime.min, datetime.max))


def advance(
    run: FlowRun,
    new_rows: Callable[[Scan], Relation],
    before: datetime | None,
    each: dict[int, datetime] | None = None,
    *,
    strict: bool = False,
    output: Sequence[DataFile] = (),
) -> datetime | None:
    """Count the new rows that are later than the watermark, and give the next watermark.

    It is that of the slowest stream, and one with no new rows stays where it was. `each` has the
    streams' own, and is brought up to date.

    If `strict`, it is Spark's watermark, and late rows have been counted as they were held back.

    `output` is what the query has written, if it ran on the new rows alone.
    """
    nodes = first_watermarks(run.plan)
    reached = each if each is not None and len(nodes) > 1 else {}
    for place, node in enumerate(nodes):
        if output and _passes_through(run, node):  # so the times need not be parsed again
            rows = run.context.rows_of(output)
        else:
            rows = run.binder(new_rows)(
                run.tracer(unmarked).with_origins(node.with_watermark.input)
            )
        measures = _measures(node, None if strict else before, None if strict else run.context.now)
        measured = run.context.engine.collect(build.aggregate(rows, [], measures)).to_pylist()[0]
        count_late(run.context, measured["late"])
        if own := _watermark(measured["latest"], delay_of(node)):
            reached[place] = max(own, reached.get(place, own))
    if not nodes or any(place not in reached for place in range(len(nodes))):
        return before
    return max(filter(None, [before, min(reached[place] for place in range(len(nodes)))]))


def _watermark(latest: int | None, delay: timedelta) -> datetime | None:
    """Spark keeps it to the millisecond. There is none before the year 1, and it stops at 9999."""
    if latest is None:
        return None
    since_1970 = timedelta(milliseconds=latest // 1000) - delay
    return _EPOCH + min(since_1970, _LAST - _EPOCH) if since_1970 >= _FIRST - _EPOCH else None


def check_closed_windows(run: FlowRun, before: datetime | None, watermark: datetime | None) -> None:
    """Fail expectations see the windows that have just closed or, once closed, were corrected."""
    context = run.context
    expectations = [
        expectation for expectation in context.compiled.expectations if expectation.action == "fail"
    ]
    closes = column(columns.CLOSES)
    closed = build.any_of([call("isnull", closes), call("<=", closes, _moment(watermark))])
    rewritten = call("==", column(columns.ENTRY), build.long(context.entry))
    fresh = (
        build.any_of([rewritten, call(">", closes, _moment(before))]) if before else literal(True)
    )
    for expectation in expectations:
        own = call("==", column(columns.FLOW), build.long(columns.flow_tag(run.flow.name)))
        condition = build.all_of([own, closed, fresh, broken(context, run.flow, expectation)])
        rows = build.where(context.rows_of(context.table.files_of()), condition)
        if context.engine.count(rows):
            stop_on(context, rows, [expectation])


def _passes_through(run: FlowRun, watermark: Relation) -> bool:
    """Whether each row at the watermark is written as it is, to the table or to its quarantine."""
    above = takewhile(lambda node: node != watermark, driving_path.walk(run.plan))
    name, context = watermark.with_watermark.event_time, run.context
    stored = {field.name: field.dataType for field in context.table.visible_schema(columns.ROWS)}
    return (
        all(node.HasField("deduplicate") for node in above)
        and context.output_part == columns.ROWS
        and any(f.name == name and f.dataType == stored.get(name) for f in run.flow.schema)
    )


def _measures(node: Relation, before: datetime | None, now: datetime | None) -> list[Expression]:
    time = build.cast(event_time(node), _TIME)
    latest = call("max", time)
    if now:
        # A time after its own landing comes from a wrong clock, and must not make good rows late.
        believable = call("<=", time, call("coalesce", column(columns.LANDED), literal(now)))
        latest = call("max", call("when", believable, time))
    late = call("count", build.flag(call("<=", time, _moment(before)))) if before else build.long(0)
    return [alias(late, "late"), alias(call("unix_micros", latest), "latest")]


def _moment(value: datetime | None) -> Expression:
    return literal(value) if value else build.null(_TIME)
