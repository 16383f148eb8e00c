"""Finding elements in arrays, and arrays as sets. NaN equals NaN, and -0.0 equals 0.0."""

from pyspark.sql.types import ArrayType, DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.nested.containers import (
    element_type,
    has_null,
    length,
    normalized,
    nullable,
    without_nulls,
)
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    each,
    holds,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()


def _common(call: Call, *types: DataType) -> DataType:
    """Here INT and FLOAT make FLOAT even with ANSI on."""
    if (to := t.common(types, ansi=False)) is None:
        raise call.mismatch()
    return to


def _comparable(call: Call) -> list[Value]:
    to = _common(call, *call.types)
    return [nullable(normalized(cast(it, to, call.mode))) for it in call.args]


def with_common_element(call: Call, array: Value, element: Value) -> tuple[Value, Value]:
    to = _common(call, element_type(array), element.type)
    return nullable(cast(array, ArrayType(to), call.mode)), nullable(cast(element, to, call.mode))


@RULES.rule("array_contains")
def has_element(call: Call) -> Value:
    array, wanted = with_common_element(call, *call.args)
    return both_shared(normalized(array), normalized(wanted), contains)


def contains(array: Value, wanted: Value) -> Value:
    """Not found among NULLs is unknown."""
    certain = holds("not", has_null(array))
    found = when(holds("array_contains", array, wanted), True, certain, False)
    return when(holds("isnotnull", wanted), found)


@RULES.rule("array_position")
def find(call: Call) -> Value:
    return position(*with_common_element(call, *call.args))


def position(array: Value, wanted: Value) -> Value:
    """From 1, or 0 if it is not there."""

    def search(it: Value) -> Value:
        found = sail("array_position", t.LONG, nullable(normalized(array)), it)
        return when(holds("isnotnull", it), sail_cast(found, t.LONG))

    return shared(nullable(normalized(wanted)), search)


@RULES.rule("array_remove")
def remove(call: Call) -> Value:
    array, unwanted = with_common_element(call, *call.args)

    def others(unwanted: Value) -> Value:
        def differs(it: Value) -> Value:
            return holds("not", holds("<=>", nullable(normalized(it)), unwanted))

        return when(holds("isnotnull", unwanted), each(array, differs, "filter"))

    return shared(nullable(normalized(unwanted)), others)


@RULES.rule("array_distinct array_union array_intersect array_except")
def as_sets(call: Call) -> Value:
    arrays = _comparable(call)
    return sail(call.name, arrays[0].type, *arrays)


@RULES.rule("arrays_overlap")
def overlap(call: Call) -> Value:
    def meet(one: Value, other: Value) -> Value:
        pairs = sail("*", t.LONG, sail_cast(length(one), t.LONG), length(other))
        common = sail("array_intersect", one.type, without_nulls(one), other)
        return when(
            *(holds("==", pairs, 0), False),
            *(holds(">", length(common), 0), True),
            *(holds("not", holds("or", has_null(one), has_null(other))), False),
        )

    one, other = _comparable(call)
    return both_shared(one, other, meet)
