"""Batch writes, in each of Spark's save modes, and the creation of tables."""

from dataclasses import replace

from pyspark.sql.types import StructType

from assay.engine.session.call_sites import caller
from assay.errors import UnsupportedError
from assay.execution.context import ExecutionContext
from assay.execution.removal import RowFilter, overwrite_files, remove_rows
from assay.lake.journal.journal import Mode
from assay.lake.state import Definition, FlowState, TableState
from assay.lake.transaction import Transaction
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.keys import HASH, exact_hash
from assay.pipeline import script_tables
from assay.pipeline.records import Expectation
from assay.scripts import adhoc_dataset, exports, schemas, targets, write_schema
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.clauses import expression_at
from assay.sql.commands.records import Target, Write


def write(house: Lakehouse, asked: Write) -> None:
    with house.scope.action():
        target = targets.qualified(house, asked.target)
        if asked.format != "delta" and (asked.format != "parquet" or target.path):
            exports.export(house, asked)
            return
        if asked.rows is not None:  # a mistake in the query makes no lake
            house.catalog.schema(house.scope.batch(asked.rows))
        house.lock()
        stored = targets.require(house, target) if asked.existing else targets.find(house, target)
        if stored and asked.mode == "error":
            raise AnalysisError(
                f"The table {asked.target} already exists.",
                hint="Choose the mode `append`, `overwrite` or `ignore`.",
            )
        if stored is None and (stored := _take_name(house, target, asked)):
            if asked.rows is None and asked.mode != "replace":
                return
        elif stored and asked.mode == "ignore":
            return
        if stored:
            _require_same_place(house, targets.require_writable(house, stored), target)
        if stored and asked.mode == "append" and asked.target.name:
            asked = replace(asked, existing=True, casting=True)  # Delta casts by name, not by path
        if not _is_repeat(stored, asked):
            operation = _operation(asked, target, new=stored is None)
            house.publish(operation, lambda transaction: _stage(house, transaction, stored, asked))


def _stage(
    house: Lakehouse, transaction: Transaction, stored: TableState | None, asked: Write
) -> None:
    if asked.rows is not None:
        plan = write_schema.fitted_rows(house, house.scope.batch(asked.rows), stored, asked)
    elif asked.schema:
        plan = build.empty(StructType([f for f in asked.schema if not _is_identity(f.metadata)]))
    else:
        raise UnsupportedError(f"The new table {asked.target} needs columns, or a query.")
    flow = adhoc_dataset.batch_flow(house, plan)
    table = write_schema.table_after(house, stored, asked, flow.schema)
    schemas.refuse_given_identities(table.visible_schema(), flow.schema.names)
    where = asked.replacing
    if asked.mode == "overwrite" and (text := asked.options.get("replacewhere")):
        where = expression_at(text, caller())
    by_partition = stored and table.definition.partition_by and _is_dynamic(house, asked)
    whole = asked.mode in ("overwrite", "replace") and where is None and not by_partition
    expectations = (
        [Expectation(adhoc_dataset.REPLACED, where, "fail", caller())] if where is not None else []
    )
    mode: Mode = (
        "full" if whole else "append" if where is None and not by_partition else "incremental"
    )
    with adhoc_dataset.writing_to(house, transaction, table, flow, mode, expectations) as context:
        old = adhoc_dataset.rows_and_quarantine(context.table)
        if asked.rows is not None:
            adhoc_dataset.run_batch(house, context)
        if whole:
            overwrite_files(context, old)
        elif expectations:
            _remove_old(context, RowFilter(adhoc_dataset.lowered(house, context, expectations[0])))
        elif by_partition:
            _remove_partitions(context)
        _note_transaction(context, asked)
    if asked.mode == "replace" or (whole and asked.target.name and not asked.existing):
        adhoc_dataset.count_as_version(transaction, table.name)


def _remove_old(context: ExecutionContext, row_filter: RowFilter) -> None:
    is_new = build.is_true(call("==", column(columns.ENTRY), build.long(context.entry)))
    condition = build.all_of([row_filter.condition, call("not", is_new)])
    remove_rows(context, replace(row_filter, condition=condition))


def _remove_partitions(context: ExecutionContext) -> None:
    key = exact_hash([column(name) for name in context.table.definition.partition_by])
    written = context.materialize(
        build.aggregate(context.rows_of(context.delivered), [build.alias(key, HASH)])
    )
    _remove_old(context, RowFilter(listed=written.rows, names=[HASH], values=[key]))


def _take_name(house: Lakehouse, target: Target, asked: Write) -> TableState | None:
    """A new name with the location of a table that is there already names that table."""
    table = targets.find(house, Target(path=target.path)) if target.name and target.path else None
    if table is None:
        return None
    if asked.rows is not None and asked.mode in ("error", "ignore"):
        raise AnalysisError(f"There is a table at {target.path} already.")
    has = table.visible_schema().simpleString().lower()
    if asked.schema and asked.mode != "replace" and asked.schema.simpleString().lower() != has:
        raise AnalysisError(f"The table at {target.path} has other columns: {has}.")
    name = ".".join(target.name)
    if name == table.name:
        named = table.but(private=False)
    else:
        targets.require_free(house, name)
        stands_for = {script_tables.STANDS_FOR: table.name}
        named = targets.private_table(
            name, Definition(columns=table.definition.columns, properties=stands_for)
        )
    house.publish("CREATE TABLE", lambda transaction: transaction.put(named))
    return house.tables[table.name]


def _require_same_place(house: Lakehouse, stored: TableState, target: Target) -> None:
    if target.name and target.path and targets.find(house, Target(path=target.path)) != stored:
        raise AnalysisError(f"The table {target} exists, and does not lie at {target.path}.")


def _is_dynamic(house: Lakehouse, asked: Write) -> bool:
    default = house.session.conf.get("spark.sql.sources.partitionOverwriteMode", None) or ""
    chosen = asked.options.get("partitionoverwritemode", default).lower()
    return asked.mode == "overwrite" and chosen == "dynamic" and not asked.is_on("overwriteSchema")


def _is_repeat(stored: TableState | None, asked: Write) -> bool:
    """By the options `txnAppId` and `txnVersion`."""
    if len(asked.options.keys() & {"txnappid", "txnversion"}) == 1:
        raise AnalysisError("`txnAppId` and `txnVersion` go together.")
    state = stored.flows.get(f"txn {asked.options.get('txnappid')}") if stored else None
    return state is not None and int(asked.options["txnversion"]) <= int(state.snapshot or -1)


def _note_transaction(context: ExecutionContext, asked: Write) -> None:
    if app := asked.options.get("txnappid"):
        state = FlowState(snapshot=str(int(asked.options["txnversion"])))
        context.change(flows={**context.table.flows, f"txn {app}": state})


def _operation(asked: Write, target: Target, *, new: bool) -> str:
    tail = " AS SELECT" * (asked.rows is not None)
    by_name = bool(asked.target.name and target.name)
    if asked.mode == "replace" or (asked.mode == "overwrite" and by_name and not asked.existing):
        return "WRITE" if "replacewhere" in asked.options else f"CREATE OR REPLACE TABLE{tail}"
    return f"CREATE TABLE{tail}" if new and (by_name or not tail) else "WRITE"


def _is_identity(notes: dict[str, object]) -> bool:
    return "delta.identity.start" in notes
