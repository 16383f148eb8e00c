"""`assay retry`: checks the quarantined rows against today's expectations."""

from assay.execution.context import ExecutionContext
from assay.execution.expectations import deliver
from assay.execution.origins import DUPLICATE
from assay.execution.removal import RowFilter, of_flow, take_out
from assay.lake.state import rows_in
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledFlow


def rejected_origins(context: ExecutionContext, flow: CompiledFlow) -> list[Relation]:
    """For a flow whose input is stored: these records run through its query again."""
    files = context.table.files_of(columns.QUARANTINE)
    return (
        [_by_expectations(flow).chosen(context.rows_of(files, columns.QUARANTINE))] if files else []
    )


def lacks_origins(context: ExecutionContext, flow: CompiledFlow) -> bool:
    unknown = call("isnull", column(columns.INPUT))
    return any(
        context.engine.count(build.where(rows, unknown)) for rows in rejected_origins(context, flow)
    )


def judge_again(context: ExecutionContext, flow: CompiledFlow) -> None:
    """For a flow that lands its input, where the quarantined rows are all that is left of it."""
    if files := take_out(context, columns.QUARANTINE, _by_expectations(flow)):
        rows = context.rows_of(files, columns.QUARANTINE)
        deliver(
            context,
            flow,
            build.with_columns(rows, {DUPLICATE: build.flag(literal(False))}),
            context.compiled.schema,
        )
        context.row_counter.rows_in += rows_in(files)
        context.row_counter.read += rows_in(files)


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
