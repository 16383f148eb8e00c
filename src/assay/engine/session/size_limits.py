"""Measures each DataFrame and Column as it is made, so that a refusal names the very line."""

from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.expressions import Expression
from pyspark.sql.connect.plan import LogicalPlan

from assay.engine.session.call_sites import caller
from assay.errors import UnsupportedError
from assay.logical.long import limits
from assay.logical.long.limits import SHORT, Size
from assay.logical.long.segments import Gaps
from assay.logical.tree import Relation
from assay.patches import pyspark as patches

_building: ContextVar[Gaps[LogicalPlan] | None] = ContextVar("building", default=None)


@cache
def measure_queries() -> None:
    """For the rest of the process, as a notebook's session has no end."""
    start_column, start_frame = Column.__init__, DataFrame.__init__

    def column(self: Column, expr: Expression) -> None:
        start_column(self, expr)
        _check(limits.check_calls, _calls(expr))

    def frame(self: DataFrame, plan: LogicalPlan, session: Any) -> None:
        start_frame(self, plan, session)
        _check(limits.check_steps, steps_of(plan))

    patches.COLUMN_SIZE.apply({"__init__": column})
    patches.FRAME_SIZE.apply({"__init__": frame})


def _check(check: Any, size: tuple[int, int]) -> None:
    try:
        check(Size(*size), None)
    except UnsupportedError as error:
        error.place = caller()
        raise


def _calls(expr: Any) -> tuple[int, int]:
    if (size := getattr(expr, "_assay_size", None)) is None:
        parts = expr.children
        size = expr._assay_size = _above(map(_calls, parts)) if parts else (0, 0)
    return size


def steps_of(step: Any) -> tuple[int, int]:
    if (size := getattr(step, "_assay_size", None)) is None:
        members = (it for name, it in vars(step).items() if name != "left")  # it is `_child` too
        below = [it for it in members if isinstance(it, LogicalPlan)]
        size = step._assay_size = _above(map(steps_of, [*below, *step._references]))
        if size[0] % SHORT == 0:
            patches.LONG_PLAN.apply({"plan": partial(_built_in_segments, step)}, step)
    return size


def _above(parts: Iterable[tuple[int, int]]) -> tuple[int, int]:
    depths, counts = zip((0, 0), *parts, strict=True)
    return max(depths) + 1, sum(counts) + 1


def _built_in_segments(step: LogicalPlan, session: Any) -> Relation:
    if (gaps := _building.get()) is not None:
        return gaps.gap(step)
    token = _building.set(gaps := Gaps())
    try:
        return gaps.filled(gaps.gap(step), lambda it: type(it).plan(it, session))
    finally:
        _building.reset(token)
