"""The size of an array or a map, and taking a member out of one or out of a struct."""

from pyspark.sql.types import ArrayType, MapType, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.nested.array_search import position
from assay.engine.spark_compat.rules.nested.containers import (
    has_floats,
    item,
    keys_of,
    length,
    values_of,
)
from assay.engine.spark_compat.type_scope import member_type
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    each,
    failure,
    field_of,
    holds,
    null,
    sail,
    shared,
    when,
)
from assay.errors import CodeError

RULES = Family()

_OUT_OF_BOUNDS = "[INVALID_ARRAY_INDEX] An index is outside its array, and ANSI mode is on."
_ZERO_INDEX = "[INVALID_INDEX_OF_ZERO] element_at counts from 1, and was given 0."


@RULES.rule("[] get")
def subscript(call: Call) -> Value:
    owner, key = call.args
    if owner.type == t.NULL:
        return null(t.NULL)
    if isinstance(owner.type, MapType):
        return value_for(owner, cast(key, owner.type.keyType, call.mode))
    if isinstance(owner.type, ArrayType) and (key.type != t.STRING or call.name == "get"):
        strict = call.mode.ansi and call.name == "[]"
        return both_shared(owner, cast(key, t.INT, call.mode), lambda a, at: _at(a, at, strict))
    if not isinstance(key.constant, str) or not t.is_nested(owner.type):
        raise call.mismatch()
    if not (found := member_type(owner.type, key.constant)):
        raise CodeError(f"There is no field `{key.constant}` in {owner.type.simpleString()}.")
    if not isinstance(owner.type, StructType):
        return each(owner, lambda element: subscript(call.having(element, key)))
    name = next(it for it in owner.type.names if it.lower() == key.constant.lower())
    # A NULL struct may still hold values, and Sail would show them.
    return shared(owner, lambda it: when(holds("isnotnull", it), field_of(it, name, found)))


@RULES.rule("element_at try_element_at")
def element_at(call: Call) -> Value:
    owner, key = call.args
    if isinstance(owner.type, MapType):
        to = owner.type.keyType
        if key.type != t.STRING and to != t.STRING:
            to = t.common([to, key.type], ansi=False) or to
        return value_for(owner, cast(key, to, call.mode), call)
    strict = call.mode.ansi and call.name == "element_at"

    def element(array: Value, index: Value) -> Value:
        zero = holds("and", holds("==", index, 0), holds("isnotnull", array))
        from_zero = when(
            *(holds(">", index, 0), sail("-", t.INT, index, 1)),
            *(zero, failure(_ZERO_INDEX, t.INT)),
            sail("+", t.INT, length(array), index),
        )
        return shared(from_zero, lambda at: _at(array, at, strict))

    return both_shared(owner, cast(key, t.INT, call.mode), element)


def value_for(owner: Value, key: Value, call: Call | None = None) -> Value:
    """The key is of the map's own type, or of a wider one if the call is given."""
    assert isinstance(owner.type, MapType)
    if key.type == t.NULL:
        return null(owner.type.valueType)
    if key.type == owner.type.keyType and not (t.is_nested(key.type) or has_floats(key.type)):
        return sail("try_element_at", owner.type.valueType, owner, key)

    def search(it: Value) -> Value:
        keys = cast(keys_of(it), ArrayType(key.type), call.mode) if call else keys_of(it)
        found = sail("nullif", t.LONG, position(keys, key), 0)
        return item(values_of(it), sail("-", t.LONG, found, 1))

    return shared(owner, search)


def _at(array: Value, index: Value, strict: bool) -> Value:
    """The element at a position from 0."""
    element = item(array, index)
    inside = holds("and", holds(">=", index, 0), holds("<", index, length(array)))
    if not strict:
        return when(inside, element)
    known = holds("and", holds("isnotnull", array), holds("isnotnull", index))
    return when(inside, element, known, failure(_OUT_OF_BOUNDS, element.type))
