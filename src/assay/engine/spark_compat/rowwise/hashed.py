"""Values in a form that Sail hashes as Spark hashes the originals."""

from typing import Any

from pyspark.sql.types import (
    ArrayType,
    DataType,
    DayTimeIntervalType,
    DecimalType,
    StructType,
)

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.texts import unscaled_bytes

LONG_DIGITS = 18


def hashed_type(leaf: DataType) -> DataType:
    if isinstance(leaf, DayTimeIntervalType):
        return t.LONG
    return t.BINARY if _is_wide(leaf) else leaf


def is_hashed_otherwise(kind: DataType) -> bool:
    if isinstance(kind, ArrayType):
        return is_hashed_otherwise(kind.elementType)
    return isinstance(kind, StructType | DayTimeIntervalType) or _is_wide(kind)


def hashed_value(value: Any, kind: DataType) -> Any:
    if isinstance(kind, StructType):  # a NULL one too, as Sail would hash what lies under it
        return {one.name: hashed_value(value and value[one.name], one.dataType) for one in kind}
    if value is None:
        return None
    if isinstance(kind, ArrayType):
        return [hashed_value(element, kind.elementType) for element in value]
    return unscaled_bytes(value) if _is_wide(kind) else value


def _is_wide(kind: DataType) -> bool:
    return isinstance(kind, DecimalType) and kind.precision > LONG_DIGITS
