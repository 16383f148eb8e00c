"""`to_json`."""

import base64
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.json_text import dump, dump_float
from assay.engine.spark_compat.rowwise.numbers import float_text
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats
from assay.engine.spark_compat.rowwise.variants.to_json import to_json as variant_to_json


@dataclass(frozen=True)
class JsonWriter:
    times: TimeFormats
    keep_nulls: bool
    pretty: bool


def to_json(value: Any, source: T.DataType, writer: JsonWriter, depth: int = 0) -> str:
    if value is None:
        return "null"
    if isinstance(source, T.ArrayType):
        elements = [to_json(it, source.elementType, writer, depth) for it in value]
        if writer.pretty:
            return f"[ {', '.join(elements)} ]" if elements else "[ ]"
        return f"[{','.join(elements)}]"
    if isinstance(source, T.MapType):
        members = [(_key(key, source.keyType), it, source.valueType) for key, it in value]
    elif isinstance(source, T.StructType):
        fields = [(field.name, value[field.name], field.dataType) for field in source]
        members = [field for field in fields if field[1] is not None or writer.keep_nulls]
    else:
        return _simple(value, source, writer.times)
    pairs = [(dump(key), to_json(it, its_type, writer, depth + 1)) for key, it, its_type in members]
    if not writer.pretty:
        return "{" + ",".join(map(":".join, pairs)) + "}"
    margin = "\n" + "  " * depth
    lines = ",".join(f"{margin}  {key} : {it}" for key, it in pairs)
    return "{" + (lines + margin if pairs else " ") + "}"


def _key(key: Any, source: T.DataType) -> str:
    """As Java prints the value that Spark holds, so a date is a count of days."""
    if key is None or source == t.BOOLEAN:
        return dump(key)
    if isinstance(source, T.StructType):
        return f"[{','.join(_key(key[it.name], it.dataType) for it in source)}]"
    if isinstance(source, T.ArrayType):
        return f"[{','.join(_key(it, source.elementType) for it in key)}]"
    return float_text(key, single=source == t.FLOAT) if source in t.FLOATS else str(key)


def _simple(value: Any, source: T.DataType, times: TimeFormats) -> str:
    if source in t.FLOATS:
        return dump_float(value, single=source == t.FLOAT)
    if isinstance(source, T.DecimalType):
        return str(value)
    if isinstance(source, T.VariantType):
        return variant_to_json(value, times.zone)
    if source in t.MOMENTS:
        value = times.write(value, source)
    elif source == t.BINARY:
        value = base64.b64encode(value).decode()
    return dump(value)
