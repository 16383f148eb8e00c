"""Casts of arrays, maps and structs, a member at a time."""

from collections.abc import Callable

from pyspark.sql.types import ArrayType, DataType, MapType, StructType, VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rules.casts_of_variants import variant_as_json
from assay.engine.spark_compat.rules.nested.containers import (
    entries_of,
    keys_of,
    members_of,
    rebuilt,
    values_of,
)
from assay.engine.spark_compat.value import (
    Value,
    each,
    first_of,
    holds,
    lit,
    sail,
    sail_cast,
    shared,
    when,
)

Cast = Callable[[Value, DataType], Value]


def from_nested(value: Value, to: DataType, cast: Cast) -> Value:
    source = value.type
    if to == t.STRING:
        return shared(value, lambda it: when(holds("isnotnull", it), _printed(it, cast)))
    if isinstance(source, ArrayType) and isinstance(to, ArrayType):
        if source.elementType == t.NULL:
            return sail_cast(value, to)
        return each(value, lambda element: cast(element, to.elementType))
    if isinstance(source, MapType) and isinstance(to, MapType):
        return shared(value, lambda it: _map(it, to, cast))
    assert isinstance(to, StructType)
    return rebuilt(
        value,
        lambda old: [
            (new.name, cast(it, new.dataType)) for (_, it), new in zip(old, to, strict=True)
        ],
    )


def _map(value: Value, to: MapType, cast: Cast) -> Value:
    # Both go through `transform`, without which Sail takes the wrong keys from a sliced batch.
    keys = each(keys_of(value), lambda key: cast(key, to.keyType))
    values = each(values_of(value), lambda member: cast(member, to.valueType))
    return sail("map_from_arrays", to, keys, values)


def _printed(value: Value, cast: Cast) -> Value:
    def text(member: Value) -> Value:
        is_variant = isinstance(member.type, VariantType)
        printed = variant_as_json(member) if is_variant else cast(member, t.STRING)
        return first_of(printed, lit("null"))

    def fields(struct: Value, separator: str) -> Value:
        return sail("concat_ws", t.STRING, separator, *map(text, members_of(struct)))

    source = value.type
    if isinstance(source, ArrayType):
        return sail("concat", t.STRING, "[", _listed(each(value, text)), "]")
    if isinstance(source, MapType):
        entries = each(entries_of(value), lambda it: fields(it, " -> "))
        return sail("concat", t.STRING, "{", _listed(entries), "}")
    return sail("concat", t.STRING, "{", fields(value, ", "), "}")


def _listed(texts: Value) -> Value:
    return sail("array_join", t.STRING, texts, ", ")
