"""Takes arrays, maps and structs apart in Sail, and puts them together."""

import math
from collections.abc import Callable, Sequence

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.value import (
    Value,
    constant,
    each,
    field_of,
    holds,
    sail,
    sail_cast,
    shared,
    when,
)
from assay.logical import build
from assay.logical.schemas import map_leaves


def all_shared(values: Sequence[Value], use: Callable[..., Value]) -> Value:
    """`shared`, for any number of operands. Sail repeats those of many of its own functions."""
    if not values:
        return use()
    return shared(values[0], lambda first: all_shared(values[1:], lambda *it: use(first, *it)))


def nullable(value: Value) -> Value:
    """Sail wants two operands to agree even on whether a member may be NULL."""
    return sail_cast(value, nullable_type(value.type)) if t.is_nested(value.type) else value


def nullable_type(declared: DataType) -> DataType:
    return map_leaves(declared, t.plain)


def has_floats(declared: DataType) -> bool:
    return any(leaf in t.FLOATS for leaf in t.leaves(declared))


def normalized(value: Value) -> Value:
    """With one zero and one NaN at any depth, so that Sail compares it as Spark does."""
    declared = value.type
    if declared in t.FLOATS:
        plain_zero = sail("+", declared, value, constant(0.0, declared))
        return sail("nanvl", declared, plain_zero, constant(math.nan, declared))
    if isinstance(declared, MapType) or not has_floats(declared):
        return value
    if isinstance(declared, ArrayType):
        return each(value, normalized)
    return rebuilt(value, lambda fields: [(name, normalized(it)) for name, it in fields])


def element_type(array: Value) -> DataType:
    assert isinstance(array.type, ArrayType)
    return array.type.elementType


def length(array: Value) -> Value:
    return sail("array_size", t.INT, array)


def item(array: Value, position: Value | int) -> Value:
    """The element at a position from 0, which must not be negative."""
    return sail("get", element_type(array), array, position)


def copied(array: Value) -> Value:
    """Sail misreads an array that is a slice of a batch, or that has elements behind a NULL."""
    return each(array, lambda element: element)


def without_nulls(array: Value) -> Value:
    return each(array, lambda it: holds("isnotnull", it), "filter")


def has_null(array: Value) -> Value:
    return holds("<", length(without_nulls(array)), length(array))


def zipped(arrays: Sequence[Value], names: Sequence[str]) -> Value:
    fields = StructType(list(map(StructField, names, map(element_type, arrays))))
    pairs = zip(arrays, names, strict=True)
    named = (Value(build.alias(it.expr, name), it.type, [it]) for it, name in pairs)
    return sail("arrays_zip", ArrayType(fields), *named)


def keys_of(owner: Value) -> Value:
    assert isinstance(owner.type, MapType)
    return sail("map_keys", ArrayType(owner.type.keyType), owner)


def values_of(owner: Value) -> Value:
    assert isinstance(owner.type, MapType)
    return sail("map_values", ArrayType(owner.type.valueType), owner)


def entries_of(owner: Value) -> Value:
    assert isinstance(owner.type, MapType)
    entry = StructType().add("key", owner.type.keyType).add("value", owner.type.valueType)
    return sail("map_entries", ArrayType(entry), owner)


Fields = list[tuple[str, Value]]


def fields_of(struct: Value) -> Fields:
    """Those of a NULL struct may still hold values."""
    assert isinstance(struct.type, StructType)
    return [(it.name, field_of(struct, it.name, it.dataType)) for it in struct.type]


def members_of(struct: Value) -> list[Value]:
    return [member for _, member in fields_of(struct)]


def struct_of(fields: Fields) -> Value:
    def declared() -> DataType:
        return StructType([StructField(name, it.type) for name, it in fields])

    return sail("named_struct", declared, *(part for field in fields for part in field))


def rebuilt(struct: Value, change: Callable[[Fields], Fields]) -> Value:
    """A struct with other fields, which is NULL where this one is."""
    return shared(struct, lambda it: when(holds("isnotnull", it), struct_of(change(fields_of(it)))))
