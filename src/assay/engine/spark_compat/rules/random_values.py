"""Random values with a seed. PySpark gives one to each call that has none.

Sail starts from the seed again in each batch, so that the first rows of all files would get one
and the same number. Mixed with the row's own values, they differ, and can still be repeated.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql.types import DataType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.type_scope import TypeScope
from assay.engine.spark_compat.value import Value, lit, sail, sail_cast
from assay.logical import operators, tree

SEED_POSITIONS = {"rand": 0, "randn": 0, "random": 0, "randstr": 1, "uniform": 2, "uuid": 0}
_MOST_COLUMNS = 32
_ONE_BATCH = 1024


def drawn(call: Call, scope: TypeScope, apply: Callable[[Call], Value]) -> Value:
    """`apply` is the rule for any call."""
    if call.name == "uniform" and all(isinstance(it, DecimalType) for it in call.types[:2]):
        return _between_decimals(call, scope, apply)
    native, at = apply(call), SEED_POSITIONS[call.name]
    if len(call.args) <= at or (call.name != "uuid" and _is_one_batch(scope)):
        return native
    if call.name in ("randstr", "uuid"):  # a value that is made to be unique must not repeat
        return apply(call.having(*call.args[:at]))

    def fraction(salt: int) -> Value:
        simple = (it for it in scope.columns if _can_be_hashed(it.type()))
        columns = [it.value for it in simple][-_MOST_COLUMNS:]
        start = sail("rand", t.DOUBLE, call.args[at])
        mixed = apply(replace(call, name="xxhash64", args=[start, lit(salt), *columns]))
        bits = sail("&", t.LONG, mixed, 2**53 - 1)
        return sail("*", t.DOUBLE, sail_cast(bits, t.DOUBLE), 2.0**-53)

    if call.name == "randn":
        log = sail("ln", t.DOUBLE, sail("-", t.DOUBLE, 1.0, fraction(0)))
        radius = sail("sqrt", t.DOUBLE, sail("*", t.DOUBLE, -2.0, log))
        angle = sail("*", t.DOUBLE, math.tau, fraction(1))
        return sail("*", t.DOUBLE, radius, sail("cos", t.DOUBLE, angle))
    if call.name != "uniform":
        return fraction(0)
    low, high = (cast(it, t.DOUBLE, call.mode) for it in call.args[:2])
    part = sail("*", t.DOUBLE, sail("-", t.DOUBLE, high, low), fraction(0))
    number = sail("+", t.DOUBLE, low, part)
    number.volatile = True
    return cast(number, native.type, call.mode)


def _between_decimals(call: Call, scope: TypeScope, apply: Callable[[Call], Value]) -> Value:
    """Spark takes the second type unless the first holds it. Sail takes one that may not fit."""
    low, high = map(t.as_decimal, call.types[:2])
    holds_it = low.scale >= high.scale and low.precision - low.scale >= high.precision - high.scale
    bounds = (cast(it, t.DOUBLE, call.mode) for it in call.args[:2])
    number = drawn(call.having(*bounds, *call.args[2:]), scope, apply)
    number.volatile = True
    return cast(number, low if holds_it else high, call.mode)


def _is_one_batch(scope: TypeScope) -> bool:
    """Then Sail's numbers are Spark's very own."""
    for node in tree.walk(scope.relation):
        if node.HasField("range"):
            numbers = range(node.range.start, node.range.end, node.range.step or 1)
            return len(numbers) <= (_ONE_BATCH if node.range.num_partitions == 1 else 1)
        if tree.kind(node) not in operators.PROJECTS | {"drop", "filter"}:
            break
    return False


def _can_be_hashed(data_type: DataType) -> bool:
    return t.is_number(data_type) or data_type in (t.STRING, t.BINARY, t.BOOLEAN, *t.MOMENTS)
