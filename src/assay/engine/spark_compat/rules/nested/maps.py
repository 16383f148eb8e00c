"""Making maps. A key may not be NULL, nor be there twice."""

from dataclasses import replace

from pyspark.sql.types import ArrayType, MapType, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules import regex
from assay.engine.spark_compat.rules.casts import unified
from assay.engine.spark_compat.rules.nested.array_search import has_element
from assay.engine.spark_compat.rules.nested.containers import (
    all_shared,
    copied,
    element_type,
    has_floats,
    has_null,
    item,
    keys_of,
    length,
    members_of,
    normalized,
    nullable,
    values_of,
)
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    each,
    holds,
    lit,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()


@RULES.rule("map")
def make_map(call: Call) -> Value:
    if not call.args:
        return call.native()
    keys, values = unified(call, call.args[::2]), unified(call, call.args[1::2])
    if has_floats(keys[0].type):
        arrays = (sail("array", ArrayType(it[0].type), *map(nullable, it)) for it in (keys, values))
        is_constant = all(it.is_constant for it in call.args)  # only then is -0.0 made 0.0
        return (map_of if is_constant else _from_arrays)(*arrays)
    entries = (nullable(part) for entry in zip(keys, values, strict=True) for part in entry)
    return sail("map", MapType(keys[0].type, values[0].type), *entries)


def map_of(keys: Value, values: Value) -> Value:
    return _from_arrays(normalized(keys) if element_type(keys) in t.FLOATS else keys, values)


@RULES.rule("map_from_arrays")
def from_arrays(call: Call) -> Value:
    return _from_arrays(*call.args)


def _from_arrays(keys: Value, values: Value) -> Value:
    def paired(keys: Value, values: Value) -> Value:
        result = MapType(element_type(keys), element_type(values))
        return sail("map_from_arrays", result, copied(keys), copied(values))

    def checked(keys: Value, values: Value) -> Value:
        """Fails on keys that are equal but for the sign of a zero."""
        count = length(keys_of(paired(normalized(keys), values)))
        return when(holds(">=", count, 0), paired(keys, values))

    return both_shared(keys, values, checked) if has_floats(keys.type) else paired(keys, values)


@RULES.rule("map_from_entries")
def from_entries(call: Call) -> Value:
    entry = element_type(call.args[0])
    if not isinstance(entry, StructType) or len(entry) != 2:
        raise call.mismatch()
    return shared(call.args[0], lambda it: when(holds("not", has_null(it)), _of_entries(it)))


def _of_entries(entries: Value) -> Value:
    """No entry may be NULL."""

    def column(entries: Value, at: int) -> Value:
        return each(entries, lambda entry: members_of(entry)[at])

    return shared(entries, lambda it: _from_arrays(column(it, 0), column(it, 1)))


@RULES.rule("map_concat")
def concatenate(call: Call) -> Value:
    if not call.args:
        return sail_cast(sail("map", MapType(t.NULL, t.NULL)), MapType(t.STRING, t.STRING))

    def joined(*maps: Value) -> Value:
        arrays = ([nullable(part(it)) for it in maps] for part in (keys_of, values_of))
        return map_of(*(sail("concat", it[0].type, *it) for it in arrays))

    return all_shared(unified(call, call.args), joined)


@RULES.rule("map_contains_key")
def has_key(call: Call) -> Value:
    return has_element(call.having(keys_of(call.args[0]), call.args[1]))


@RULES.rule("str_to_map")
def from_text(call: Call) -> Value:
    defaults = [lit(","), lit(":")]

    def split(text: Value, pattern: Value, limit: int) -> Value:
        return regex.RULES["split"](replace(call, name="split", args=[text, pattern, lit(limit)]))

    def paired(pairs: Value) -> Value:
        return map_of(each(pairs, lambda it: item(it, 0)), each(pairs, lambda it: item(it, 1)))

    def parsed(between: Value, within: Value) -> Value:
        pairs = each(split(call.args[0], between, -1), lambda it: split(it, within, 2))
        return when(holds("isnotnull", within), shared(pairs, paired))

    return all_shared([*call.args[1:], *defaults[len(call.args) - 1 :]], parsed)
