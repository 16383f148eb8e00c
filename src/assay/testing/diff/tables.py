"""Rehearses an update, and says how each table would differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyspark.sql.types import DateType, StructType, TimestampNTZType, TimestampType

from assay.engine.python_values import records_of
from assay.execution.context import Work
from assay.lake.journal.journal import RuleText
from assay.logical import build, clock
from assay.logical.build import alias, call, column
from assay.pipeline.compiled import CompiledTable
from assay.testing.diff.expectations import RuleShift, rule_shifts
from assay.testing.diff.rows import SAMPLES, Comparison, RowDiff
from assay.testing.dry_run import Rehearsal


@dataclass(frozen=True)
class ColumnChange:
    column: str
    before: str | None
    after: str | None
    """Types. None where there is no such column."""


@dataclass(frozen=True)
class TableDiff:
    table: str
    is_new: bool
    needs_full_refresh: bool
    rows_before: int
    rows_after: int
    columns: Sequence[ColumnChange]
    rows: RowDiff
    rules: Sequence[RuleShift]
    not_compared: Sequence[str]
    """Columns that hold the time of the update."""

    @property
    def differs(self) -> bool:
        moved = self.rows.gained or self.rows.lost or self.rows.changed
        return bool(self.columns or moved) or any(rule.moved for rule in self.rules)


def table_diffs(rehearsal: Rehearsal) -> Iterator[TableDiff]:
    """Of the tables that the rehearsal has worked on, in that order."""
    lake, compiler, around = rehearsal.lake, rehearsal.compiler, rehearsal.workspace.around
    entries = list(lake.journal.entries(after=lake.base.number))
    for name in dict.fromkeys(account.table for entry in entries for account in entry.accounts):
        stamp = entries[-1].stamp
        with lake.drafting(stamp) as draft:
            work = Work(around.engine, draft, compiler.compile(name), compiler.catalog.functions)
            old, new = lake.base.tables.get(name), work.table
            stamped = [n for n in _stamped(work) if n in old.visible_schema().names] if old else []
            if old is None:
                rows = RowDiff(gained=new.rows(), gained_samples=_first_rows(work))
            elif (old.files_of(), old.definition) == (new.files_of(), new.definition):
                rows = RowDiff()
            else:
                rows = Comparison(work, old, new, stamped, _key_of(work.compiled)).diff()
            rules = [rule for rule in stamp.rules if rule.table == name]
            yield TableDiff(
                table=around.namespace.shorten(name),
                is_new=old is None,
                needs_full_refresh=name in rehearsal.refreshed,
                rows_before=old.rows() if old else 0,
                rows_after=new.rows(),
                columns=_columns(
                    old.visible_schema() if old else StructType(), new.visible_schema()
                ),
                rows=rows,
                rules=rule_shifts(work, old, _last_rules(rehearsal, name) if old else [], rules),
                not_compared=stamped,
            )


def _columns(old: StructType, new: StructType) -> list[ColumnChange]:
    before, after = ({one.name: one.dataType.simpleString() for one in side} for side in (old, new))
    changes = [
        ColumnChange(name, before.get(name), after.get(name)) for name in {**after, **before}
    ]
    return [change for change in changes if change.before != change.after]


def _key_of(table: CompiledTable) -> Sequence[str]:
    if table.capture:
        return (*table.capture.keys, *["__START_AT"] * (table.capture.scd_type == 2))
    return table.dataset.unique.keys if table.dataset.unique else ()


def _first_rows(work: Work) -> list[dict[str, object]]:
    rows = build.select(work.rows_of(work.table.files_of()), work.table.visible_schema().names)
    return records_of(work.engine.collect(build.limit(rows, SAMPLES)))


def _stamped(work: Work) -> list[str]:
    """By value, since a stamp may have come through any number of tables and new names."""
    clocks: dict[type, str] = {
        TimestampType: "current_timestamp",
        TimestampNTZType: "localtimestamp",
        DateType: "current_date",
    }
    measures = {}
    if not any(b"current_date" in flow.plan.SerializeToString() for flow in work.compiled.flows):
        del clocks[DateType]  # a table of today's sales would lose its date
    for one in work.table.visible_schema():
        if function := clocks.get(type(one.dataType)):
            now = clock.set_clock_in(call(function), work.now, landed=False)
            # Real rows may be of today, but hardly of this very microsecond.
            fold = "bool_and" if function == "current_date" else "bool_or"
            measures[one.name] = call(fold, call("==", column(one.name), now))
    if not measures or not work.table.rows():
        return []
    named = [alias(measure, f"c{index}") for index, measure in enumerate(measures.values())]
    found = work.engine.collect(build.aggregate(work.rows_of(work.table.files_of()), [], named))
    return [name for name, is_now in zip(measures, found, strict=True) if is_now[0].as_py()]


def _last_rules(rehearsal: Rehearsal, name: str) -> list[RuleText]:
    """Those of the last update that ran the table."""
    lake = rehearsal.lake
    for number in range(lake.base.number, 0, -1):
        entry = lake.journal.entry(number)
        if entry and entry.stamp.code and any(one.table == name for one in entry.accounts):
            return [rule for rule in entry.stamp.rules if rule.table == name]
    return []
