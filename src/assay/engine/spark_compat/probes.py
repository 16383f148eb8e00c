"""Asks Sail for the type of one call, apart from the plan it stands in, so answers can be kept."""

from collections.abc import Sequence
from functools import lru_cache

from pyspark.sql.types import DataType, StructType

from assay.engine.spark_compat.value import Value
from assay.logical import build, tree
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation


class Probes:
    def __init__(self, analyze: Resolver) -> None:
        @lru_cache(maxsize=4096)
        def answer(plan: bytes) -> DataType:
            return analyze(Relation.FromString(plan))[0].dataType

        self._answer = answer

    def type_named(self, text: str) -> DataType:
        made = Expression()
        made.cast.expr.CopyFrom(build.literal(None))
        made.cast.type_str = text
        return self.type_of(made, [])

    def type_of(self, expr: Expression, parts: Sequence[Value]) -> DataType:
        """`parts` are the operands of `expr`. Each is replaced by a column of its type."""
        probe = tree.copy(expr)
        function = probe
        if probe.HasField("window"):
            function = probe.window.window_function
            for clause in ("partition_spec", "order_spec", "frame_spec"):
                probe.window.ClearField(clause)
            probe.window.order_spec.append(build.ordered(build.column("id")))
        columns = StructType().add("id", "long")
        remaining = iter(part for part in parts if not part.is_literal)
        for slot in tree.expressions(function):
            if not slot.HasField("literal"):
                name = f"operand{len(columns)}"
                columns.add(name, next(remaining).type)
                _innermost(slot).CopyFrom(build.column(name))
        plan = build.select(build.stand_in(columns.json()), [probe])
        return self._answer(plan.SerializeToString())


def _innermost(slot: Expression) -> Expression:
    if slot.HasField("lambda_function"):
        return slot.lambda_function.function
    return slot.alias.expr if slot.HasField("alias") else slot
