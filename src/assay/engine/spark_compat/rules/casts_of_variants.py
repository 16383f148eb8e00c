"""Casts from and to VARIANT."""

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise.variants import builder, to_json, variant_get
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, lit
from assay.errors import CodeError, UnsupportedError

_SIMPLE = (t.BOOLEAN, t.STRING, t.BINARY, *t.MOMENTS, T.VariantType())


def cast_variant(value: Value, to: DataType, mode: Mode, lenient: bool) -> Value:
    """Only `try_cast` is lenient. A bad value fails a plain cast even with ANSI off."""
    if isinstance(value.type, T.VariantType):
        return extracted(value, lit("$"), variant_get.Target(to, mode.zone, lenient))
    if not _can_be_held(value.type, objects=False):
        raise CodeError(
            f"{value.type.simpleString().upper()} cannot be cast to VARIANT.",
            hint="Use to_variant_object for a struct or a map.",
        )
    return to_variant(value)


def to_variant(value: Value) -> Value:
    if not _can_be_held(value.type):
        raise CodeError(f"A VARIANT cannot hold {value.type.simpleString().upper()}.")
    return in_python(builder.to_variant, T.VariantType(), value, given=(value.type,))


def variant_as_json(variant: Value) -> Value:
    """How a cast prints one that is inside an array, a map or a struct."""
    return in_python(to_json.to_json, t.STRING, variant)


def extracted(variant: Value, path: Value, target: variant_get.Target) -> Value:
    if any(isinstance(it, T.TimeType) for it in t.leaves(target.type)):
        raise UnsupportedError("A cast from VARIANT to TIME is not supported.")
    if not _can_be_held(target.type):
        raise CodeError(f"VARIANT cannot be cast to {target.type.simpleString().upper()}.")
    if path.constant is None:
        return in_python(variant_get.variant_get, target.type, variant, path, given=(target,))
    return in_python(variant_get.variant_get, target.type, variant, given=(path.constant, target))


def _can_be_held(declared: DataType, *, objects: bool = True) -> bool:
    if isinstance(declared, T.ArrayType):
        return _can_be_held(declared.elementType, objects=objects)
    if isinstance(declared, T.MapType):
        return objects and declared.keyType == t.STRING and _can_be_held(declared.valueType)
    if isinstance(declared, T.StructType):
        return objects and all(_can_be_held(it.dataType) for it in declared)
    return t.is_number(declared) or t.plain(declared) in (*_SIMPLE, t.NULL)
