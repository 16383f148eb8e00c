"""`assay retry`: checks the quarantined rows against today's expectations."""

from assay.engine.engine import Engine
from assay.execution.context import ExecutionContext
from assay.execution.expectations import deliver
from assay.execution.input_rows import count_input
from assay.execution.origins import DUPLICATE
from assay.execution.removal import RowFilter, of_flow, take_out
from assay.lake.change_feed import read_files
from assay.lake.state import TableState, rows_in
from assay.lake.store import Store
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledFlow


def rejected_rows(store: Store, table: TableState, flow: CompiledFlow) -> list[Relation]:
    """For a flow whose input is stored: the records of these rows run through its query again."""
    files, schema = table.files_of(columns.QUARANTINE), table.stored_schema(columns.QUARANTINE)
    return [_by_expectations(flow).chosen(read_files(store, files, schema))] if files else []


def lacks_origins(engine: Engine, rows: Relation) -> bool:
    return bool(engine.count(build.where(rows, call("isnull", column(columns.INPUT)))))


def check_again(context: ExecutionContext, flow: CompiledFlow) -> None:
    """For a flow that lands its input, where the quarantined rows are all that is left of it."""
    if files := take_out(context, columns.QUARANTINE, _by_expectations(flow)):
        rows = context.rows_of(files, columns.QUARANTINE)
        deliver(
            context,
            flow,
            build.with_columns(rows, {DUPLICATE: build.flag(literal(False))}),
            context.compiled.schema,
        )
        count_input(context, rows_in(files))


def _by_expectations(flow: CompiledFlow) -> RowFilter:
    other = [
        call("in", column(columns.REASON), *map(literal, ("malformed", "duplicate", "late"))),
        call("isnotnull", column(columns.OUTRANKED)),
        call("isnotnull", column(columns.ASIDE)),
    ]
    own = of_flow(columns.flow_tag(flow.name))
    return RowFilter(
        build.all_of([own.condition, call("not", build.any_of(other))]), bounds=own.bounds
    )
