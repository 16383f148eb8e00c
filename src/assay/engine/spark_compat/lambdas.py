"""A lambda that a user wrote. Its body is rewritten when a rule applies it to operands."""

from collections.abc import Callable, Mapping

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.value import Value
from assay.logical.tree import Expression


class Lambda(Value):
    def __init__(self, expr: Expression, body: Callable[[Mapping[str, Value]], Value]) -> None:
        super().__init__(expr, t.NULL)
        self.parameters = [it.name_parts[0].lower() for it in expr.lambda_function.arguments]
        self._body = body

    def __call__(self, *operands: Value) -> Value:
        """Operands beyond its parameters are left out. Each must be small enough to repeat."""
        return self._body(dict(zip(self.parameters, operands, strict=False)))
