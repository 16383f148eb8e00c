"""Counts the rows that stand against each rule, in the published and in the rehearsed table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from assay.errors import AssayError
from assay.execution.context import Work
from assay.lake.change_feed import scan
from assay.lake.journal.journal import RuleText
from assay.lake.state import TableState
from assay.logical import build, clock, columns
from assay.logical.build import alias, call
from assay.logical.tree import Expression
from assay.pipeline.expectations import lower_rules
from assay.pipeline.records import Dataset, Rule
from assay.pipeline.shapes import Form


@dataclass(frozen=True)
class RuleShift:
    rule: str
    """Or another reason for the quarantine, such as `duplicate`."""
    action_before: str | None
    action: str | None
    """None where the code has no such rule."""
    before: int | None
    after: int | None
    """None where there is no such rule, or its condition can no longer be run."""
    rewritten: bool = False

    @property
    def moved(self) -> bool:
        return self.rewritten or (self.before, self.action_before) != (self.after, self.action)


def rule_shifts(
    work: Work, old: TableState | None, was: Sequence[RuleText], now: Sequence[RuleText]
) -> list[RuleShift]:
    """Not from the ledger, whose sums include rows that have been taken out since."""
    rules = [{rule.rule: rule for rule in side} for side in (was, now)]
    conditions = {check.name: check.condition for check in work.compiled.checks}
    same = {
        k
        for k, rule in rules[0].items()
        if k in rules[1] and rules[1][k].condition == rule.condition
    }
    before = _counts(work, old, was, {k: conditions[k] for k in same}) if old else {}
    after = _counts(work, work.table, now, conditions)
    shifts = []
    for name in {**rules[1], **rules[0], **after, **before}:
        actions = [side[name].action if name in side else None for side in rules]
        absent = None if any(actions) else 0
        counts = before.get(name, absent if old else None), after.get(name, absent)
        shifts.append(
            RuleShift(name, actions[0], actions[1], *counts, all(actions) and name not in same)
        )
    return shifts


def _counts(
    work: Work, table: TableState, rules: Sequence[RuleText], lowered: dict[str, Expression]
) -> dict[str, int | None]:
    counts = Counter({rule.rule: 0 for rule in rules})
    if files := table.files_of(columns.QUARANTINE):
        rejected = scan(work.draft.store, files, table.stored_schema(columns.QUARANTINE))
        reasons = build.aggregate(rejected, [columns.REASON], [alias(build.count(), "rows")])
        for row in work.engine.collect(reasons).to_pylist():
            reason = row[columns.REASON]
            counts.update(
                dict.fromkeys([reason] if reason in counts else reason.split(","), row["rows"])
            )
    warned = {
        r.rule: _kept_against(work, table, r, lowered.get(r.rule))
        for r in rules
        if r.action == "warn"
    }
    return {**counts, **warned}


def _kept_against(
    work: Work, table: TableState, rule: RuleText, condition: Expression | None
) -> int | None:
    part = columns.EVENTS if columns.EVENTS in table.parts else columns.ROWS
    streams = all(flow.shape.form is Form.ROWS for flow in work.compiled.flows)
    try:
        if condition is None:
            written = Dataset(
                table.name, "table", None, rules=(Rule("", rule.condition, "warn", None),)
            )
            condition = lower_rules(written, table.visible_schema(part), (), work.schema_of)[
                0
            ].condition
        passes = build.is_true(clock.set_clock_in(condition, work.now, landed=streams))
        rows = scan(work.draft.store, table.files_of(part), table.stored_schema(part))
        return work.engine.count(build.where(rows, call("not", passes)))
    except AssayError:  # it was a Column, of which the journal keeps only the line
        return None
