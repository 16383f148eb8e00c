"""The value of a constant argument that decides a call's type, or how it is run."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.value import Value
from assay.logical.tree import Expression

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "negative": operator.neg, "abs": abs,
    "concat": lambda *parts: "".join(parts), "upper": str.upper, "lower": str.lower,
    "repeat": operator.mul,
}  # fmt: skip
_SMALL = 2**31  # beyond this a sum may have wrapped around


def folded(call: Call, at: int) -> Any:
    """The argument's value: None for NULL. One that is too hard to work out is refused."""
    try:
        return _value(call.args[at].expr)
    except (LookupError, TypeError) as error:
        raise call.refusal(f"with a computed argument {at + 1}", "Write a literal.") from error


def _value(expr: Expression) -> Any:
    if expr.literal.HasField("null"):
        return None
    if (plain := Value(expr, t.NULL).constant) is not None:
        return plain
    if expr.HasField("cast"):
        return _cast(_value(expr.cast.expr), expr.cast.type.WhichOneof("kind"))
    function = _FUNCTIONS[expr.unresolved_function.function_name]
    operands = list(map(_value, expr.unresolved_function.arguments))
    result = None if None in operands else function(*operands)
    if isinstance(result, float | Decimal) or (isinstance(result, int) and abs(result) >= _SMALL):
        raise LookupError(result)
    return result


def _cast(value: Any, to: str | None) -> Any:
    if value is None or (type(value) is int and to in ("integer", "long") and abs(value) < _SMALL):
        return value
    if type(value) in (str, int) and to == "string":
        return str(value)
    raise LookupError(to)
