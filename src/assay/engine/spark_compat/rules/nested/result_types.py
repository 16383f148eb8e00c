"""The types of functions whose values Sail has right. It would forget an interval's units."""

from collections.abc import Callable

from pyspark.sql.types import ArrayType, DataType, StructField, StructType

from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.nested.containers import (
    element_type,
    entries_of,
    keys_of,
    values_of,
)
from assay.engine.spark_compat.value import Value

RULES = Family()


def _fields(call: Call, type_of: Callable[[Value], DataType]) -> StructType:
    return StructType([StructField(it.expr.alias.name[0], type_of(it)) for it in call.args])


_RESULTS: dict[str, Callable[[Call], DataType]] = {
    "array_repeat": lambda call: ArrayType(call.args[0].type),
    "arrays_zip": lambda call: ArrayType(_fields(call, element_type)),
    "flatten": lambda call: element_type(call.args[0]),
    "map_entries": lambda call: entries_of(call.args[0]).type,
    "map_keys": lambda call: keys_of(call.args[0]).type,
    "map_values": lambda call: values_of(call.args[0]).type,
    "struct": lambda call: _fields(call, lambda it: it.type),
}


@RULES.rule(" ".join(_RESULTS))
def typed(call: Call) -> Value:
    return call.native(_RESULTS[call.name](call))
