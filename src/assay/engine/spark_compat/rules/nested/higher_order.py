"""Functions that take a lambda. Those that Sail lacks are made of `transform` and `filter`."""

from collections.abc import Callable

from pyspark.sql.types import ArrayType, MapType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.lambdas import Lambda
from assay.engine.spark_compat.rules.casts import cast, unified
from assay.engine.spark_compat.rules.collections import value_for
from assay.engine.spark_compat.rules.nested.containers import (
    element_type,
    entries_of,
    keys_of,
    members_of,
    normalized,
    nullable,
    values_of,
    zipped,
)
from assay.engine.spark_compat.rules.nested.maps import map_of
from assay.engine.spark_compat.value import Value, both_shared, each, lambda_over, sail, shared
from assay.errors import CodeError

RULES = Family()

Function = Callable[..., Value]


def function_at(call: Call, at: int, *arities: int) -> Function:
    """Any other expression serves as a lambda that uses no parameter."""
    given = call.args[at]
    if not isinstance(given, Lambda):
        return lambda *_: given
    if len(given.parameters) not in arities:
        wanted = " or ".join(map(str, arities))
        raise CodeError(f"The lambda of `{call.name}` must have {wanted} parameters.")
    return given


def _condition(call: Call, *arities: int) -> Function:
    def test(*operands: Value) -> Value:
        result = function_at(call, 1, *arities)(*operands)
        if result.type not in (t.BOOLEAN, t.NULL, t.STRING):
            raise CodeError(f"The lambda of `{call.name}` must give a BOOLEAN.")
        return cast(result, t.BOOLEAN, call.mode)

    return test


@RULES.rule("transform filter")
def with_index(call: Call) -> Value:
    array, given = call.args
    count = len(given.parameters) if isinstance(given, Lambda) else 1
    use = _condition(call, 1, 2) if call.name == "filter" else function_at(call, 1, 1, 2)
    function = lambda_over(array, [element_type(array), t.INT][:count], use)
    result = array.type if call.name == "filter" else ArrayType(function.type)
    return sail(call.name, result, array, function)


@RULES.rule("exists forall")
def quantify(call: Call) -> Value:
    array = call.args[0]
    test = lambda_over(array, [element_type(array)], _condition(call, 1))
    return sail(call.name, t.BOOLEAN, array, test)


@RULES.rule("aggregate reduce")
def fold(call: Call) -> Value:
    array, start = call.args[0], nullable(call.args[1])

    def merge(state: Value, element: Value) -> Value:
        merged = function_at(call, 2, 2)(state, element)
        if t.is_nested(merged.type) or merged.type in (start.type, t.NULL):
            return nullable(cast(merged, start.type, call.mode))
        given, wanted = (it.type.simpleString().upper() for it in (merged, start))
        raise CodeError(
            f"The lambda of `{call.name}` gives {given}, but its first value is {wanted}.",
            hint="Cast them to one type.",
        )

    step = lambda_over(array, [start.type, element_type(array)], merge)
    last = function_at(call, 3, 1) if len(call.args) == 4 else lambda state: state
    finish = lambda_over(array, [start.type], last)
    return sail("aggregate", finish.type, array, start, step, finish)


@RULES.rule("zip_with")
def zip_with(call: Call) -> Value:
    return _each_entry(zipped(call.args[:2], ["left", "right"]), function_at(call, 2, 2))


@RULES.rule("map_filter")
def filter_entries(call: Call) -> Value:
    owner = call.args[0]
    types = [element_type(part(owner)) for part in (keys_of, values_of)]
    test = lambda_over(owner, types, _condition(call, 2))
    return sail(call.name, owner.type, owner, test)


@RULES.rule("transform_keys transform_values")
def transform_entries(call: Call) -> Value:
    def changed(owner: Value) -> Value:
        results = _each_entry(entries_of(owner), function_at(call, 1, 2))
        if call.name == "transform_keys":
            return map_of(results, values_of(owner))
        return map_of(keys_of(owner), results)

    return shared(call.args[0], changed)


@RULES.rule("map_zip_with")
def zip_maps(call: Call) -> Value:
    key_type = element_type(unified(call, [keys_of(it) for it in call.args[:2]])[0])

    def merged(one: Value, other: Value) -> Value:
        def paired(keys: Value) -> Value:
            sides = [each(keys, lambda key, it=it: value_for(it, key)) for it in (one, other)]  # type: ignore[misc]
            rows = zipped([keys, *sides], ["key", "left", "right"])
            return map_of(keys, _each_entry(rows, function_at(call, 2, 3)))

        both = [nullable(normalized(keys_of(it))) for it in (one, other)]
        return shared(sail("array_union", ArrayType(key_type), *both), paired)

    one, other = (
        cast(it, MapType(key_type, element_type(values_of(it))), call.mode) for it in call.args[:2]
    )
    return both_shared(one, other, merged)


def _each_entry(entries: Value, use: Function) -> Value:
    return each(entries, lambda entry: use(*members_of(entry)))
