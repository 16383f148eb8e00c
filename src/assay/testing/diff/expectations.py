"""Counts the rows that break each expectation, in the published table and in the dry run's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from assay.errors import AssayError
from assay.execution.context import ExecutionContext
from assay.lake.change_feed import ChangeFeed
from assay.lake.journal.journal import ExpectationText
from assay.lake.state import TableState
from assay.logical import build, clock, columns
from assay.logical.build import alias, call
from assay.logical.tree import Expression
from assay.pipeline.compiled import FlowKind
from assay.pipeline.records import Expectation
from assay.pipeline.tables.expectations import lower_condition


@dataclass(frozen=True)
class ExpectationDiff:
    rule: str
    """Or another reason for the quarantine, such as `duplicate`."""
    action_before: str | None
    action: str | None
    """None where the code has no such expectation."""
    before: int | None
    after: int | None
    """None where there is no such expectation, or its condition can no longer be run."""
    rewritten: bool = False

    @property
    def moved(self) -> bool:
        return self.rewritten or (self.before, self.action_before) != (self.after, self.action)


def expectation_diffs(
    context: ExecutionContext,
    old: TableState | None,
    was: Sequence[ExpectationText],
    now: Sequence[ExpectationText],
) -> list[ExpectationDiff]:
    """The counts are not the ledger's, whose sums include rows that have been removed since."""
    first, second = ({one.rule: one for one in side} for side in (was, now))
    conditions = {one.name: one.condition for one in context.compiled.expectations}
    same = {k for k in first.keys() & second.keys() if first[k].condition == second[k].condition}
    before = _counts(context, old, was, {k: conditions[k] for k in same}) if old else {}
    after = _counts(context, context.table, now, conditions)
    diffs = []
    for name in {**second, **first, **after, **before}:
        actions = [side[name].action if name in side else None for side in (first, second)]
        absent = None if any(actions) else 0
        counts = before.get(name, absent if old else None), after.get(name, absent)
        rewritten = all(actions) and name not in same
        diffs.append(ExpectationDiff(name, actions[0], actions[1], *counts, rewritten))
    return diffs


def _counts(
    context: ExecutionContext,
    table: TableState,
    expectations: Sequence[ExpectationText],
    lowered: dict[str, Expression],
) -> dict[str, int | None]:
    counts = Counter({expectation.rule: 0 for expectation in expectations})
    if table.files_of(columns.QUARANTINE):
        rejected = ChangeFeed(context.transaction.store, table, columns.QUARANTINE).rows()
        reasons = build.aggregate(rejected, [columns.REASON], [alias(build.count(), "rows")])
        for row in context.engine.collect(reasons).to_pylist():
            reason = row[columns.REASON]
            names = [reason] if reason in counts else reason.split(",")
            counts.update(dict.fromkeys(names, row["rows"]))
    warned = {
        r.rule: _count_violations(context, table, r, lowered.get(r.rule))
        for r in expectations
        if r.action == "warn"
    }
    return {**counts, **warned}


def _count_violations(
    context: ExecutionContext,
    table: TableState,
    expectation: ExpectationText,
    condition: Expression | None,
) -> int | None:
    part = columns.EVENTS if columns.EVENTS in table.parts else columns.ROWS
    streams = all(flow.shape.kind is FlowKind.APPEND for flow in context.compiled.flows)
    try:
        if condition is None:
            written = Expectation("", expectation.condition, "warn", None)
            condition = lower_condition(written, table.visible_schema(part), context.schema_of)
        passes = build.is_true(clock.set_clock_in(condition, context.now, landed=streams))
        rows = ChangeFeed(context.transaction.store, table, part).rows()
        return context.engine.count(build.where(rows, call("not", passes)))
    except AssayError:  # it was a Column, of which the journal keeps only the line
        return None
