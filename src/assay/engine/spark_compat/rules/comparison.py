"""Comparisons and IN: the type that both sides are cast to."""

import math
from collections.abc import Sequence
from decimal import Decimal

from pyspark.sql.types import ArrayType, DataType, DecimalType, StructField, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.arithmetic import with_plain_nan
from assay.engine.spark_compat.rules.casts import cast, unified
from assay.engine.spark_compat.rules.decimals import operand_type
from assay.engine.spark_compat.rules.logic import connect
from assay.engine.spark_compat.rules.nested.array_search import contains
from assay.engine.spark_compat.rules.nested.containers import normalized, nullable, struct_of
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    constant,
    first_of,
    holds,
    lit,
    null,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()

_NULL_SAFE = ("<=>", "equal_null")
_EQUALITIES = ("=", "==", "!=", "<>", *_NULL_SAFE)
_ZEROS: dict[DataType, object] = {t.STRING: "", t.BINARY: b"", t.BOOLEAN: False}
_ZEROS |= dict.fromkeys([t.BYTE, t.SHORT, t.INT, t.LONG, *t.FLOATS, *t.MOMENTS], 0)


@RULES.rule("< <= > >= " + " ".join(_EQUALITIES))
def compare(call: Call) -> Value:
    to = _compared_as(call)
    if to is None:
        raise call.mismatch()
    name = "!=" if call.name == "<>" else call.name
    sides = [cast(arg, to, call.mode) for arg in call.args]
    # Sail tells -0.0 from 0.0 inside a nested value, and in the IN list that it may fold this into.
    if t.is_nested(to) or any(arg.constant == 0 for arg in call.args):
        sides = [nullable(normalized(it)) for it in sides]
    elif not (name in _EQUALITIES and any(_is_a_number(arg.constant) for arg in call.args)):
        sides = [it if _is_a_number(it.constant) else with_plain_nan(it) for it in sides]
    if call.joins and not any(it.is_constant for it in sides):
        if name in _NULL_SAFE:
            return _as_equalities(sides, to)
        if name in ("=", "==") and t.nests_twice(to):
            return _by_text(sides)
    return holds(name, *sides)


def _by_text(sides: Sequence[Value]) -> Value:
    """Sail fails when it seeks the least and the greatest of such keys, so they are only tested."""
    unknown = holds("or", *(holds("isnull", it) for it in sides))
    texts = holds("==", *(sail_cast(it, t.STRING) for it in sides))
    return holds("and", texts, holds("or", unknown, holds("<=>", *sides)))


def _as_equalities(sides: Sequence[Value], to: DataType) -> Value:
    """`<=>` for a join. Sail has one rule for the NULLs of all keys, even of neighbouring joins."""
    zero = Decimal(0) if isinstance(to, DecimalType) else _ZEROS.get(to)
    if zero is None:  # beside a key, it is only tested. Sail fails on some nested keys
        texts = (first_of(sail_cast(it, t.STRING), lit("")) for it in sides)
        return holds("and", holds("==", *texts), holds("<=>", *sides))
    if any(it.volatile for it in sides):  # so that each is drawn once
        return holds("==", *(nullable(struct_of([("value", it)])) for it in sides))
    known = holds("==", *(first_of(it, constant(zero, to)) for it in sides))
    return holds("and", known, holds("==", *(holds("isnull", it) for it in sides)))


@RULES.rule("between")
def between(call: Call) -> Value:
    def within(value: Value) -> Value:
        low, high = (
            compare(Call(name, [value, bound], call.mode, call.type_of))
            for name, bound in zip((">=", "<="), call.args[1:], strict=True)
        )
        return connect(Call("and", [low, high], call.mode, call.type_of))

    return shared(call.args[0], within)


@RULES.rule("in")
def is_in(call: Call) -> Value:
    if len(call.args) == 1:
        found = constant(False, t.BOOLEAN)
        return found if call.mode.ansi else when(holds("isnotnull", call.args[0]), found)
    values = unified(call, call.args)
    if values[0].type == t.NULL:
        return null(t.BOOLEAN)
    value, *members = map(normalized, values)
    if all(member.is_constant for member in members):
        return holds("in", value, *members)
    # Sail can take a member that varies, such as a CASE, for a constant.
    value, *members = map(nullable, (value, *members))
    return both_shared(sail("array", ArrayType(value.type), *members), value, contains)


def _is_a_number(literal: object) -> bool:
    return isinstance(literal, int | float | Decimal) and not math.isnan(literal)


def _compared_as(call: Call) -> DataType | None:
    left, right = types = call.types
    if t.same(left, right):
        return t.BOOLEAN if left == t.NULL else left
    if isinstance(left, StructType) and isinstance(right, StructType) and len(left) == len(right):
        renamed = StructType(
            [StructField(one.name, it.dataType) for one, it in zip(left, right, strict=True)]
        )
        return t.common([left, renamed], ansi=call.mode.ansi)  # fields pair up by position
    if t.STRING in types and t.NULL not in types and not call.mode.ansi:
        other = right if left == t.STRING else left
        if t.is_nested(other):
            return None
        return t.DOUBLE if isinstance(other, DecimalType) and other.scale > 0 else other
    if t.BOOLEAN in types and call.name in _EQUALITIES and not call.mode.ansi:
        other = right if left == t.BOOLEAN else left
        return other if t.is_number(other) else t.common(types, ansi=False)
    to = t.common(types, ansi=call.mode.ansi)
    if isinstance(to, DecimalType) and t.NULL not in types:
        return t.common(map(operand_type, call.args), ansi=False)
    return to
