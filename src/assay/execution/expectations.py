"""Judges a query's output by the table's rules, and writes each row to where it belongs."""

from collections.abc import Callable, Sequence

from pyspark.sql.types import StructType

from assay.execution.context import Work
from assay.execution.origins import DUPLICATE
from assay.execution.output_columns import count_identities, fit
from assay.execution.violations import stop_if_broken
from assay.lake.state import DataFile, rows_in
from assay.logical import build, clock, columns
from assay.logical.build import call, column, literal
from assay.logical.keys import flagged
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import Check, CompiledFlow
from assay.pipeline.shapes import Form

_LATE = columns.PREFIX + "late"
_BROKE = columns.PREFIX + "broke_"


def deliver(
    work: Work,
    flow: CompiledFlow,
    output: Relation,
    schema: StructType,
    once_read: Callable[[], object] = lambda: None,
    cluster: Expression | None = None,
) -> None:
    """One pass gives the table's rows, the quarantine's, and in the footers every rule's count.

    `once_read` is called before the rows are looked at, and may raise to have them discarded.
    """
    fitted, misfits = fit(work, output, schema)
    checks = [*work.compiled.checks, *misfits]
    kept, rejected = work.write(
        _judged(work, flow, fitted, checks), judged=True, part=work.sink, cluster=cluster
    )
    once_read()
    files = [*kept, *rejected]
    flags = {f"{_BROKE}{index}": check for index, check in enumerate(checks)}
    waits = has_open_windows(flow)
    stop_if_broken(
        work,
        files,
        {
            name: c
            for name, c in flags.items()
            if c.action == "fail" and (c in misfits or not waits)
        },
    )
    tally = work.tally
    tally.written += rows_in(kept)
    tally.judged += rows_in(files) - sum(file.filled(DUPLICATE) for file in files)
    for name, check in flags.items():
        tally.broken[check.name] += sum(file.filled(name) for file in files)
    work.add(work.sink, [_without_verdicts(file) for file in kept])
    work.delivered += kept
    work.output += files
    count_identities(work, rows_in(files))
    quarantine(work, rejected)


def quarantine(work: Work, files: Sequence[DataFile]) -> None:
    if not files:
        return
    rows = work.rows_of(files, columns.QUARANTINE)
    counts = build.aggregate(rows, [columns.REASON], [build.alias(build.count(), "rows")])
    for row in work.engine.collect(counts).to_pylist():
        work.tally.reasons[row[columns.REASON]] += row["rows"]
    work.tally.quarantined += rows_in(files)
    work.add(columns.QUARANTINE, [_without_verdicts(file) for file in files])


def stamps(work: Work, tag: int) -> dict[str, Expression]:
    return {
        columns.ENTRY: build.long(work.draft.number),
        columns.FLOW: build.long(tag),
        columns.UPDATE: build.long(work.draft.stamp.update),
    }


def broken(work: Work, flow: CompiledFlow, check: Check) -> Expression:
    """A row passes only on TRUE."""
    condition = clock.set_clock_in(check.condition, work.now, landed=flow.shape.form is Form.ROWS)
    return call("not", build.is_true(condition))


def has_open_windows(flow: CompiledFlow) -> bool:
    """A window that may still gain rows has not broken a fail rule yet."""
    return flow.shape.form is Form.GROUPS and flow.watermarked


def _judged(work: Work, flow: CompiledFlow, rows: Relation, checks: Sequence[Check]) -> Relation:
    first = call("isnull", column(DUPLICATE))
    flags = {
        f"{_BROKE}{index}": build.flag(build.all_of([first, broken(work, flow, check)]))
        for index, check in enumerate(checks)
    }
    drops = {
        name: check for name, check in zip(flags, checks, strict=True) if check.action == "drop"
    }
    branches = [call("isnotnull", column(DUPLICATE)), literal("duplicate")]
    if work.late is not None and flow.shape.form is Form.ROWS:
        rows = flagged(rows, columns.ORIGIN, work.late, _LATE)
        branches[:0] = [column(_LATE), literal("late")]
    if drops:
        names = [call("when", column(name), literal(check.name)) for name, check in drops.items()]
        any_broken = build.any_of(call("isnotnull", column(name)) for name in drops)
        branches += [any_broken, call("concat_ws", literal(","), *names)]
    verdict = {columns.REASON: call("when", *branches), **stamps(work, columns.flow_tag(flow.name))}
    return build.with_columns(build.with_columns(rows, flags), verdict)


def _without_verdicts(file: DataFile) -> DataFile:
    """The journal needs no statistics of the flags."""
    nulls = {name: count for name, count in file.nulls.items() if not name.startswith(_BROKE)}
    return file.but(nulls=nulls)
