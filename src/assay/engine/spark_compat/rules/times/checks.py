"""Results that must not be NULL unless an operand is."""

from collections.abc import Callable, Sequence
from functools import reduce

from assay.engine.spark_compat.rules.nested.containers import all_shared
from assay.engine.spark_compat.value import Operand, Value, failure, first_of, holds, when


def or_failure(
    values: Sequence[Value], compute: Callable[..., Value], message: str, *, lenient: bool = False
) -> Value:
    """`compute(*values)`, which may repeat its operands. Unless lenient, its own NULLs fail."""

    def strictly(*operands: Value) -> Value:
        result = compute(*operands)
        known = all_of(*(holds("isnotnull", it) for it in operands))
        return first_of(result, when(known, failure(message, result.type)))

    return all_shared(values, compute if lenient else strictly)


def all_of(*conditions: Value) -> Value:
    return reduce(lambda one, other: holds("and", one, other), conditions)


def within(number: Value, first: Operand, last: Operand) -> Value:
    return all_of(holds(">=", number, first), holds("<=", number, last))
