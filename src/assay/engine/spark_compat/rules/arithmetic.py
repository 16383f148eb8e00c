"""The arithmetic operators: implied casts, result types, division by zero and overflow."""

import math
from dataclasses import replace

from pyspark.sql.types import DataType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules import decimals
from assay.engine.spark_compat.rules.casts import cast, try_cast
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    constant,
    failure,
    first_of,
    holds,
    lit,
    null,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)

RULES = Family()

_TRIED = {
    "try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/", "try_mod": "%",
}  # fmt: skip
_OVERFLOW = "[ARITHMETIC_OVERFLOW] A result does not fit its type, and ANSI mode is on."
_BY_ZERO = "[DIVIDE_BY_ZERO] A divisor is zero, and ANSI mode is on. Use try_divide to get NULL."


@RULES.rule("+ - * / % mod " + " ".join(_TRIED))
def operate(call: Call) -> Value:
    if len(call.args) == 1:
        return change_sign(replace(call, name="negative" if call.name == "-" else "positive"))
    operator = {"mod": "%", **_TRIED}.get(call.name, call.name)
    left, right = _numbers(call, operator)
    if call.name in _TRIED:
        return _calculate(operator, left, right, checked=True)
    if not call.mode.ansi or (operator in "+-*" and _is_small(left) and _is_small(right)):
        return _calculate(operator, left, right, checked=False)

    def strictly(left: Value, right: Value) -> Value:
        result = _calculate(operator, left, right, checked=True)
        error = failure(_OVERFLOW, result.type)
        if operator in "/%":
            error = when(_is_zero(right), failure(_BY_ZERO, result.type), error)
        known = holds("and", holds("isnotnull", left), holds("isnotnull", right))
        return first_of(result, when(known, error))

    return both_shared(left, right, strictly)


@RULES.rule("negative positive abs")
def change_sign(call: Call) -> Value:
    (number,) = call.args
    if call.name == "positive":
        return sail_cast(number, number.type)
    if isinstance(number.type, DecimalType):
        return decimals.change_sign(number, absolute=call.name == "abs")
    result = call.having(number).native(number.type)
    return with_plain_nan(result) if call.name == "negative" and not number.is_literal else result


@RULES.rule("div")
def divide_whole(call: Call) -> Value:
    left, right = _numbers(call, "div")
    if left.type in t.FLOATS:
        raise call.mismatch()
    # As decimals, since Sail fails on the one quotient that overflows.
    scale = max(t.as_decimal(left.type).scale, t.as_decimal(right.type).scale)
    wide = DecimalType(76, scale)
    divisor = sail_cast(right, wide) if call.mode.ansi else _nonzero(sail_cast(right, wide))
    quotient = sail_cast(
        sail("/", wide, sail_cast(left, wide), divisor), DecimalType(76, scale + 4)
    )
    return cast(quotient, t.LONG, call.mode)


@RULES.rule("pmod")
def positive_remainder(call: Call) -> Value:
    def adjust(rest: Value, divisor: Value) -> Value:
        if isinstance(rest.type, DecimalType):  # with no digits lost on the way
            total = decimals.calculate("+", rest, divisor, DecimalType(76, rest.type.scale))
            raised = decimals.calculate("%", total, divisor, rest.type)
        else:
            raised = _calculate("%", _calculate("+", rest, divisor, False), divisor, False)
        return when(holds("<", rest, 0), sail_try_cast(raised, rest.type), rest)

    left, right = _numbers(call, "%")
    remainder = replace(call, name="%")
    return shared(
        right, lambda by: shared(operate(remainder.having(left, by)), lambda it: adjust(it, by))
    )


def with_plain_nan(number: Value) -> Value:
    """Arithmetic can give a NaN with a minus sign, which Sail sorts first and Spark last."""
    if number.type not in t.FLOATS:
        return number
    return sail("nanvl", number.type, number, constant(math.nan, number.type))


def _numbers(call: Call, operator: str) -> tuple[Value, Value]:
    """The operands as one type, or as any two of decimal and integral."""
    one, other = call.types
    if operator == "/" and one == t.NULL:  # whatever the divisor
        one = t.DOUBLE
    types = _operand_type(one, other, call, operator), _operand_type(other, one, call, operator)
    if not all(map(t.is_number, types)):
        raise call.mismatch()
    to = t.common(types, ansi=call.mode.ansi)
    assert to is not None
    convert = try_cast if call.mode.ansi and call.name in _TRIED else cast
    left, right = (convert(arg, it, call.mode) for arg, it in zip(call.args, types, strict=True))
    if isinstance(to, DecimalType):
        return left, right
    if operator == "/":
        to = t.DOUBLE
    return cast(left, to, call.mode), cast(right, to, call.mode)


def _operand_type(own: DataType, other: DataType, call: Call, operator: str) -> DataType:
    if own == t.STRING:
        return t.LONG if call.mode.ansi and t.is_integral(other) else t.DOUBLE
    if own == t.NULL:
        return other if t.is_number(other) else t.LONG if operator == "div" else t.DOUBLE
    return own


def _calculate(operator: str, left: Value, right: Value, checked: bool) -> Value:
    """NULL for a zero divisor. With `checked`, also where a whole number would wrap around."""
    to = left.type
    if isinstance(to, DecimalType) or isinstance(right.type, DecimalType):
        to = decimals.result_type(operator, *map(decimals.operand_type, (left, right)))
        if operator not in "/%":
            return decimals.calculate(operator, left, right)
        return (
            null(to) if right.constant == 0 else decimals.calculate(operator, left, _nonzero(right))
        )
    if operator in "/%":
        return _divide(operator, left, right)
    if checked and t.is_integral(to):
        wide = DecimalType(40, 0)
        return sail_try_cast(
            sail(operator, wide, sail_cast(left, wide), sail_cast(right, wide)), to
        )
    return with_plain_nan(sail(operator, to, left, right))


def _divide(operator: str, left: Value, right: Value) -> Value:
    if right.constant == 0:
        return null(left.type)
    result = sail(operator, left.type, left, _nonzero(right))
    return with_plain_nan(sail_cast(result, left.type))


def _nonzero(divisor: Value) -> Value:
    if divisor.constant is not None:
        return divisor
    zero = sail_cast(lit(0), divisor.type)
    return sail("nullif", divisor.type, normalized(divisor), zero)


def _is_small(number: Value) -> bool:
    """No sum or product of two such literals overflows."""
    return number.type == t.INT and number.constant is not None and abs(number.constant) < 2**15


def _is_zero(number: Value) -> Value:
    return holds("==", sail_cast(number, t.DOUBLE), 0.0)
