"""Checks a query's output against the expectations, and writes it to the table or quarantine."""

from collections.abc import Callable, Sequence

from pyspark.sql.types import StructType

from assay.execution.context import ExecutionContext
from assay.execution.origins import DUPLICATE
from assay.execution.output_columns import count_identities, fit
from assay.execution.violations import stop_if_broken
from assay.lake.state import DataFile, rows_in
from assay.logical import build, clock, columns
from assay.logical.build import call, column, literal
from assay.logical.keys import flagged
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CompiledFlow, FlowKind, ResolvedExpectation

_LATE = columns.PREFIX + "late"
_BROKE = columns.PREFIX + "broke_"


def deliver(
    context: ExecutionContext,
    flow: CompiledFlow,
    output: Relation,
    schema: StructType,
    once_read: Callable[[], object] = lambda: None,
    cluster: Expression | None = None,
) -> None:
    """One pass gives the table's rows, the quarantine's, and each expectation's count.

    `once_read` is called before the rows are looked at, and may raise to have them discarded.
    """
    fitted, misfits = fit(context, output, schema)
    expectations = [*context.compiled.expectations, *misfits]
    kept, rejected = context.write(
        _checked(context, flow, fitted, expectations),
        checked=True,
        part=context.output_part,
        cluster=cluster,
    )
    once_read()
    files = [*kept, *rejected]
    flags = {f"{_BROKE}{index}": expectation for index, expectation in enumerate(expectations)}
    waits = has_open_windows(flow)
    stop_if_broken(
        context,
        files,
        {
            name: c
            for name, c in flags.items()
            if c.action == "fail" and (c in misfits or not waits)
        },
    )
    row_counter = context.row_counter
    row_counter.written += rows_in(kept)
    row_counter.checked += rows_in(files) - sum(file.filled(DUPLICATE) for file in files)
    for name, expectation in flags.items():
        row_counter.broken[expectation.name] += sum(file.filled(name) for file in files)
    context.add(context.output_part, [_without_flags(file) for file in kept])
    context.delivered += kept
    context.output += files
    count_identities(context, rows_in(files))
    quarantine(context, rejected)


def quarantine(context: ExecutionContext, files: Sequence[DataFile]) -> None:
    if not files:
        return
    rows = context.rows_of(files, columns.QUARANTINE)
    counts = build.aggregate(rows, [columns.REASON], [build.alias(build.count(), "rows")])
    for row in context.engine.collect(counts).to_pylist():
        context.row_counter.reasons[row[columns.REASON]] += row["rows"]
    context.row_counter.quarantined += rows_in(files)
    context.add(columns.QUARANTINE, [_without_flags(file) for file in files])


def stamps(context: ExecutionContext, tag: int) -> dict[str, Expression]:
    return {
        columns.ENTRY: build.long(context.entry),
        columns.FLOW: build.long(tag),
        columns.UPDATE: build.long(context.transaction.stamp.update),
    }


def broken(
    context: ExecutionContext, flow: CompiledFlow, expectation: ResolvedExpectation
) -> Expression:
    """A row passes only on TRUE."""
    condition = clock.set_clock_in(
        expectation.condition, context.now, landed=flow.shape.kind is FlowKind.APPEND
    )
    return call("not", build.is_true(condition))


def has_open_windows(flow: CompiledFlow) -> bool:
    """A window that may still gain rows has not broken a fail expectation yet."""
    return flow.shape.kind is FlowKind.INCREMENTAL and flow.watermarked


def _checked(
    context: ExecutionContext,
    flow: CompiledFlow,
    rows: Relation,
    expectations: Sequence[ResolvedExpectation],
) -> Relation:
    first = call("isnull", column(DUPLICATE))
    flags = {
        f"{_BROKE}{index}": build.flag(build.all_of([first, broken(context, flow, expectation)]))
        for index, expectation in enumerate(expectations)
    }
    drops = {
        name: expectation
        for name, expectation in zip(flags, expectations, strict=True)
        if expectation.action == "drop"
    }
    branches = [call("isnotnull", column(DUPLICATE)), literal("duplicate")]
    if context.late is not None and flow.shape.kind is FlowKind.APPEND:
        rows = flagged(rows, columns.ORIGIN, context.late, _LATE)
        branches[:0] = [column(_LATE), literal("late")]
    if drops:
        names = [
            call("when", column(name), literal(expectation.name))
            for name, expectation in drops.items()
        ]
        any_broken = build.any_of(call("isnotnull", column(name)) for name in drops)
        branches += [any_broken, call("concat_ws", literal(","), *names)]
    result = {
        columns.REASON: call("when", *branches),
        **stamps(context, columns.flow_tag(flow.name)),
    }
    return build.with_columns(build.with_columns(rows, flags), result)


def _without_flags(file: DataFile) -> DataFile:
    """The journal needs no statistics of the flags."""
    nulls = {name: count for name, count in file.nulls.items() if not name.startswith(_BROKE)}
    return file.but(nulls=nulls)
