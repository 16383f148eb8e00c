"""Sorting arrays, and their least and greatest elements. NaN is greatest, and NULL least."""

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.nested.array_search import position
from assay.engine.spark_compat.rules.nested.containers import (
    element_type,
    has_floats,
    item,
    members_of,
    normalized,
    nullable,
    struct_of,
    without_nulls,
)
from assay.engine.spark_compat.rules.nested.higher_order import function_at
from assay.engine.spark_compat.value import Value, each, holds, lambda_over, sail, shared, when

RULES = Family()


@RULES.rule("sort_array")
def sort(call: Call) -> Value:
    array, *direction = call.args
    if not direction or isinstance(direction[0].constant, bool):
        return _sorted(array, rising=not direction or direction[0].constant)

    def either(it: Value, rising: Value) -> Value:
        falling = holds("not", rising)
        return when(rising, _sorted(it, rising=True), falling, _sorted(it, rising=False))

    return shared(array, lambda it: either(it, direction[0]))


@RULES.rule("array_sort")
def sort_with_nulls_last(call: Call) -> Value:
    array, element = call.args[0], element_type(call.args[0])
    if len(call.args) == 2:
        comparator = lambda_over(array, [element, element], function_at(call, 1, 2))
        return sail("array_sort", array.type, array, comparator)
    if not (t.is_nested(element) or has_floats(element)):
        return call.native(array.type)

    def known_first(it: Value) -> Value:
        """Sail would put NULLs last within the elements too."""
        nulls = each(it, lambda one: holds("isnull", one), "filter")
        parts = map(nullable, (_sorted(without_nulls(it), rising=True), nulls))
        return sail("concat", array.type, *parts)

    return shared(array, known_first)


def _sorted(array: Value, *, rising: bool) -> Value:
    if not has_floats(array.type):
        return sail("sort_array", array.type, array, rising)

    def keyed(element: Value, index: Value) -> Value:
        """Elements that differ only in the sign of a zero keep their order."""
        tie = index if rising else sail("-", t.INT, 0, index)
        return struct_of([("key", normalized(element)), ("tie", tie), ("element", element)])

    function = lambda_over(array, [element_type(array), t.INT], keyed)
    rows = sail("transform", ArrayType(function.type), array, function)
    return each(sail("sort_array", rows.type, rows, rising), lambda it: members_of(it)[2])


@RULES.rule("array_min array_max")
def extreme(call: Call) -> Value:
    array, element = call.args[0], element_type(call.args[0])

    def of(elements: Value) -> Value:
        if t.is_number(element) or element in (t.STRING, *t.MOMENTS):
            return sail(call.name, element, elements)
        rising = call.name == "array_min"
        return item(sail("sort_array", array.type, without_nulls(elements), rising), 0)

    def first_such(it: Value) -> Value:
        return item(it, sail("-", t.LONG, position(it, of(normalized(it))), 1))

    return shared(array, first_such) if has_floats(element) else of(array)
