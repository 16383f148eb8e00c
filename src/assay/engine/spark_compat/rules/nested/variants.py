"""The VARIANT functions. Sail's own differ in their casts and in how they hold numbers."""

from pyspark.sql.types import VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise.variants import builder, to_json, variant_get
from assay.engine.spark_compat.rules.casts_of_variants import extracted, to_variant
from assay.engine.spark_compat.rules.nested.format_options import type_at
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, first_of, lit

RULES = Family()


@RULES.rule("parse_json try_parse_json")
def parse(call: Call) -> Value:
    lenient = call.name == "try_parse_json"
    return in_python(builder.parse_json, VariantType(), call.args[0], given=(lenient,))


@RULES.rule("variant_get try_variant_get")
def follow_path(call: Call) -> Value:
    to = type_at(call, 2) if len(call.args) == 3 else VariantType()
    target = variant_get.Target(to, call.mode.zone, lenient=call.name == "try_variant_get")
    return extracted(call.args[0], call.args[1], target)


@RULES.rule("to_variant_object")
def convert(call: Call) -> Value:
    return to_variant(call.args[0])


@RULES.rule("schema_of_variant")
def describe(call: Call) -> Value:
    return in_python(to_json.schema_of_variant, t.STRING, call.args[0])


@RULES.rule("is_variant_null is_valid_variant")
def check(call: Call) -> Value:
    answer = in_python(getattr(variant_get, call.name), t.BOOLEAN, call.args[0])
    return first_of(answer, lit(False)) if call.name == "is_variant_null" else answer
