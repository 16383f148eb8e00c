"""Says how each table of a dry run differs from the published one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyspark.sql.types import DateType, StructType, TimestampNTZType, TimestampType

from assay.engine.python_values import records_of
from assay.execution.context import ExecutionContext
from assay.lake.journal.journal import ExpectationText
from assay.logical import build, clock
from assay.logical.build import alias, call, column
from assay.operations.verify.rows import ColumnChange, column_changes
from assay.pipeline.compiled import CompiledTable
from assay.testing.diff.expectations import ExpectationDiff, expectation_diffs
from assay.testing.diff.rows import SAMPLES, RowDiff, RowDiffer
from assay.testing.dry_run import DryRun


@dataclass(frozen=True)
class TableDiff:
    table: str
    is_new: bool
    needs_full_refresh: bool
    rows_before: int
    rows_after: int
    columns: Sequence[ColumnChange]
    rows: RowDiff
    rules: Sequence[ExpectationDiff]
    not_compared: Sequence[str]
    """Columns that hold the time of the update."""

    @property
    def differs(self) -> bool:
        moved = self.rows.gained or self.rows.lost or self.rows.changed
        return bool(self.columns or moved) or any(expectation.moved for expectation in self.rules)


def table_diffs(dry_run: DryRun) -> Iterator[TableDiff]:
    """Of the tables that the dry run has worked on, in that order."""
    lake, compiler, planning = dry_run.lake, dry_run.compiler, dry_run.workspace.planning
    entries = list(lake.journal.entries(after=lake.base.number))
    for name in dict.fromkeys(counts.table for entry in entries for counts in entry.accounts):
        with lake.begin(entries[-1].stamp) as transaction:
            context = ExecutionContext(
                planning.engine, transaction, compiler.compile(name), compiler.catalog.functions
            )
            yield _table_diff(dry_run, context, name)


def _table_diff(dry_run: DryRun, context: ExecutionContext, name: str) -> TableDiff:
    old, new = dry_run.lake.base.tables.get(name), context.table
    old_schema = old.visible_schema() if old else StructType()
    ignored = [n for n in _update_time_columns(context) if n in old_schema.names] if old else []
    if old is None:
        rows = RowDiff(gained=new.rows(), gained_samples=_first_rows(context))
    elif (old.files_of(), old.definition) == (new.files_of(), new.definition):
        rows = RowDiff()
    else:
        rows = RowDiffer(context, old, new, ignored, _key_of(context.compiled)).diff()
    was = _last_expectations(dry_run, name) if old else []
    now = [one for one in context.transaction.stamp.rules if one.table == name]
    return TableDiff(
        table=dry_run.workspace.planning.namespace.shorten(name),
        is_new=old is None,
        needs_full_refresh=name in dry_run.refreshed,
        rows_before=old.rows() if old else 0,
        rows_after=new.rows(),
        columns=column_changes(old_schema, new.visible_schema()),
        rows=rows,
        rules=expectation_diffs(context, old, was, now),
        not_compared=ignored,
    )


def _key_of(table: CompiledTable) -> Sequence[str]:
    if table.cdc:
        return (*table.cdc.keys, *["__START_AT"] * (table.cdc.scd_type == 2))
    return table.dataset.unique.keys if table.dataset.unique else ()


def _first_rows(context: ExecutionContext) -> list[dict[str, object]]:
    rows = build.select(
        context.rows_of(context.table.files_of()), context.table.visible_schema().names
    )
    return records_of(context.engine.collect(build.limit(rows, SAMPLES)))


def _update_time_columns(context: ExecutionContext) -> list[str]:
    """Found by value, as the time may have passed through many tables and renames."""
    clocks: dict[type, str] = {
        TimestampType: "current_timestamp",
        TimestampNTZType: "localtimestamp",
        DateType: "current_date",
    }
    measures = {}
    if not any(b"current_date" in flow.plan.SerializeToString() for flow in context.compiled.flows):
        del clocks[DateType]  # a table of today's sales would lose its date
    for one in context.table.visible_schema():
        if function := clocks.get(type(one.dataType)):
            now = clock.set_clock_in(call(function), context.now, landed=False)
            # Real rows may be of today, but hardly of this very microsecond.
            fold = "bool_and" if function == "current_date" else "bool_or"
            measures[one.name] = call(fold, call("==", column(one.name), now))
    if not measures or not context.table.rows():
        return []
    named = [alias(measure, f"c{index}") for index, measure in enumerate(measures.values())]
    found = context.engine.collect(
        build.aggregate(context.rows_of(context.table.files_of()), [], named)
    )
    return [name for name, is_now in zip(measures, found, strict=True) if is_now[0].as_py()]


def _last_expectations(dry_run: DryRun, name: str) -> list[ExpectationText]:
    """Those of the last update that ran the table."""
    lake = dry_run.lake
    for number in range(lake.base.number, 0, -1):
        entry = lake.journal.entry(number)
        if entry and entry.stamp.code and any(one.table == name for one in entry.accounts):
            return [expectation for expectation in entry.stamp.rules if expectation.table == name]
    return []
