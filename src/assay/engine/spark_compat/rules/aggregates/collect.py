"""Aggregates that gather their values: into an array or a text, or to find the commonest."""

from dataclasses import replace

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import groups
from assay.engine.spark_compat.rowwise.variants import to_json
from assay.engine.spark_compat.rules.aggregates.frames import has_any, refuse_distances, values_of
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, constant, first_of, sail, sail_cast, shared, when

RULES = Family()


@RULES.rule("collect_list collect_set array_agg")
def collect(call: Call) -> Value:
    """Spark gives a set in the order of its hashes. Here it is sorted, to be the same each time."""
    (value,) = call.args
    if call.name != "collect_set" and not call.distinct:
        return values_of(call, value)
    listed = values_of(replace(call, distinct=call.window is None), normalized(value))
    if call.window is not None:
        listed = sail("array_distinct", listed.type, listed)
    return sail("sort_array", listed.type, listed)


@RULES.rule("listagg string_agg")
def join_all(call: Call) -> Value:
    value, *rest = call.args
    nothing = constant(b"" if value.type == t.BINARY else "", value.type)
    separator = first_of(sail_cast(rest[0], value.type), nothing) if rest else nothing

    def join(listed: Value) -> Value:
        if value.type == t.BINARY:
            return when(has_any(listed), in_python(bytes.join, t.BINARY, separator, listed))
        return when(has_any(listed), sail("array_join", t.STRING, listed, separator))

    return shared(collect(call.having(value)), join)


@RULES.rule("mode")
def commonest(call: Call) -> Value:
    """Of values that are equally common, the least. Spark promises that only if it is asked to."""
    value = call.args[0]
    listed = values_of(call, normalized(value))

    def pick(ordered: Value) -> Value:
        return sail("get", value.type, ordered, in_python(groups.longest_run, t.INT, ordered))

    return shared(sail("sort_array", ArrayType(value.type), listed), pick)


@RULES.rule("schema_of_variant_agg")
def variants_schema(call: Call) -> Value:
    refuse_distances(call)  # Sail cannot make an empty array of variants
    return in_python(to_json.schema_of_variants, t.STRING, values_of(call, call.args[0]))
