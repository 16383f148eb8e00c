"""The XML functions."""

from pyspark.sql.types import ArrayType, DataType, DecimalType, StructField, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise.xpath import expressions
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.nested.format_options import options_at
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, null, sail

RULES = Family()

_RESULTS: dict[str, DataType] = {
    "xpath": ArrayType(t.STRING), "xpath_boolean": t.BOOLEAN, "xpath_double": t.DOUBLE,
    "xpath_float": t.FLOAT, "xpath_int": t.INT, "xpath_long": t.LONG, "xpath_number": t.DOUBLE,
    "xpath_short": t.SHORT, "xpath_string": t.STRING,
}  # fmt: skip


@RULES.rule(" ".join(_RESULTS))
def follow_path(call: Call) -> Value:
    path, result = folded(call, 1), _RESULTS[call.name]
    if not path:
        return null(result)
    expressions.compiled(path)
    return in_python(expressions.xpath, result, call.args[0], given=(path, call.name))


@RULES.rule("to_xml")
def write(call: Call) -> Value:
    if not _is_written_alike(call.args[0].type):
        raise call.refusal(f"of {call.args[0].type.simpleString().upper()}")
    if set(options_at(call, 1).given) - {"rowtag"}:
        raise call.refusal("with an option other than rowTag")
    return sail("replace", t.STRING, call.native(t.STRING), "\r", "&#xd;")


def _is_written_alike(declared: DataType) -> bool:
    """By Sail and by Spark. A field whose name begins with `_` is an attribute."""
    if isinstance(declared, StructType):
        return all(_is_written_alike(it.dataType) and _is_plain(it) for it in declared)
    if isinstance(declared, ArrayType):
        return not t.is_nested(declared.elementType) and _is_written_alike(declared.elementType)
    if isinstance(declared, DecimalType):
        return declared.scale <= 6  # with more, Spark may write an exponent
    return t.is_number(declared) or declared in (t.STRING, t.BOOLEAN, t.BINARY, *t.MOMENTS)


def _is_plain(field: StructField) -> bool:
    if field.name == "_VALUE":
        return field.dataType == t.STRING
    return not field.name.startswith("_") or t.is_integral(field.dataType)
