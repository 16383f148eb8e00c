"""What a VARIANT holds, as JSON or as text, and its type."""

import base64
from decimal import Decimal
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import inferred_types
from assay.engine.spark_compat.rowwise.json_text import dump, dump_float
from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rowwise.numbers import float_text
from assay.engine.spark_compat.rowwise.time_patterns import format_moment
from assay.engine.spark_compat.rowwise.variants.encoding import Typed, Variant, decoded
from assay.engine.spark_compat.types import decimal_type

_TYPES: dict[type, T.DataType] = {
    type(None): t.NULL, bool: t.BOOLEAN, int: t.LONG, float: t.DOUBLE, str: t.STRING,
    bytes: t.BINARY,
}  # fmt: skip


def to_json(variant: Variant, zone: str = "UTC") -> str:
    return as_json(decoded(variant), zone)


def as_json(value: Any, zone: str) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{dump(key)}:{as_json(it, zone)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(as_json(it, zone) for it in value) + "]"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if not isinstance(value, Typed):
        return dump(base64.b64encode(value).decode() if isinstance(value, bytes) else value)
    if value.type == t.FLOAT:
        return dump_float(value.value, single=True)
    offset = format_moment(value.value, "xxx", zone) if value.type == t.TIMESTAMP else ""
    return dump(as_text(value, zone) + offset)


def as_text(value: Any, zone: str) -> str:
    """As a cast prints it."""
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else value.decode(errors="replace")
    if isinstance(value, float):
        return float_text(value)
    if not isinstance(value, Typed):
        return as_json(value, zone)
    if value.type == t.FLOAT:
        return float_text(value.value, single=True)
    if value.type == t.DATE:
        return format_moment(value.value * DAY, "yyyy-MM-dd", "UTC")
    zone = zone if value.type == t.TIMESTAMP else "UTC"
    return format_moment(value.value, "yyyy-MM-dd HH:mm:ss.SSSSSS", zone).rstrip("0").rstrip(".")


def schema_of_variant(variant: Variant) -> str:
    return inferred_types.spelt(type_of(decoded(variant)), "OBJECT")


def schema_of_variants(variants: list[Variant]) -> str:
    types = (type_of(decoded(variant)) for variant in variants)
    return inferred_types.spelt(inferred_types.merged(types, T.VariantType()), "OBJECT")


def type_of(value: Any) -> T.DataType:
    if isinstance(value, dict):
        return inferred_types.struct_type((key, type_of(it)) for key, it in value.items())
    if isinstance(value, list):
        return T.ArrayType(inferred_types.merged(map(type_of, value), T.VariantType()))
    if isinstance(value, Decimal):
        return decimal_type(value)
    return value.type if isinstance(value, Typed) else _TYPES[type(value)]
