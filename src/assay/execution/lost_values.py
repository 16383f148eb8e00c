"""Counts the values that a query's casts turned into NULL, for the summary."""

from collections.abc import Callable, Sequence

from assay.execution.origins import unmarked
from assay.execution.query import FlowRun
from assay.lake.journal.journal import LostValues
from assay.lake.state import DataFile
from assay.logical import build
from assay.logical.build import alias, call
from assay.logical.columns import PREFIX
from assay.logical.functions import is_volatile
from assay.logical.lossy_casts import LossyCast, lossy_casts
from assay.logical.scans import Scan
from assay.logical.tree import Expression, Relation

_EXAMPLE_LETTERS = 60


def count_lost(
    run: FlowRun, new_rows: Callable[[Scan], Relation], output: Sequence[DataFile]
) -> None:
    """`output` are the files that the query wrote. A column with no NULL in them lost nothing."""
    context = run.context
    for rows, casts in lossy_casts(run.plan):
        suspect = [cast for cast in casts if not _proved_whole(cast, output)]
        if not suspect or is_volatile(_measured(rows, suspect), context.functions):
            continue
        counted = _measured(run.tracer(unmarked).with_origins(rows), suspect)
        found = context.engine.collect(run.binder(new_rows)(counted)).to_pylist()[0]
        context.row_counter.lost += [
            LostValues(
                column=cast.column, count=count, example=found[f"min_{index}"][:_EXAMPLE_LETTERS]
            )
            for index, cast in enumerate(suspect)
            if (count := found[f"count_{index}"])
        ]


def _measured(rows: Relation, casts: Sequence[LossyCast]) -> Relation:
    """An expression that holds many casts is computed once."""
    names: dict[int, str] = {}
    nulls: dict[str, Expression] = {}
    measures: list[Expression] = []
    for index, cast in enumerate(casts):
        lost = cast.lost
        if cast.within is not None:
            name = names.setdefault(id(cast.within), f"{PREFIX}is_null_{index}")
            if name not in nulls:
                nulls[name] = call("isnull", cast.within)
            lost = call("when", build.column(name), lost)
        measures += (alias(call(it, lost), f"{it}_{index}") for it in ("count", "min"))
    return build.aggregate(build.with_columns(rows, nulls), [], measures)


def _proved_whole(cast: LossyCast, output: Sequence[DataFile]) -> bool:
    return cast.reaches_output and all(file.nulls.get(cast.column) == 0 for file in output)
