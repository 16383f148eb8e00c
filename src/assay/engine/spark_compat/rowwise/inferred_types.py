"""The types that `schema_of_json` and `schema_of_variant` find, and how they are merged."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats
from assay.engine.spark_compat.types import decimal_type
from assay.errors import CodeError


@dataclass(frozen=True)
class JsonInference:
    primitives_as_text: bool
    prefers_decimal: bool
    drops_nulls: bool
    times: TimeFormats | None
    """If timestamps are looked for."""

    def schema_of(self, document: Any) -> str:
        found = self._type_of(document)
        if isinstance(found, T.ArrayType) and isinstance(found.elementType, T.StructType):
            return spelt(self._settled(found) or T.ArrayType(T.StructType()), "STRUCT")
        nothing = T.StructType() if isinstance(found, T.StructType) else t.STRING
        return spelt(self._settled(found) or nothing, "STRUCT")

    def _type_of(self, value: Any) -> DataType:
        if isinstance(value, dict):
            return struct_type((key, self._type_of(it)) for key, it in value.items())
        if isinstance(value, list):
            return T.ArrayType(merged(map(self._type_of, value), t.STRING))
        if value is None or value == "":
            return t.NULL
        if isinstance(value, str):
            is_time = self.times and self.times.read(value, t.TIMESTAMP) is not None
            return t.TIMESTAMP if is_time else t.STRING
        return t.STRING if self.primitives_as_text else self._primitive(value)

    def _primitive(self, value: bool | int | float | Decimal) -> DataType:
        if isinstance(value, bool):
            return t.BOOLEAN
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            return t.LONG
        if isinstance(value, int) or (isinstance(value, Decimal) and self.prefers_decimal):
            if int(Decimal(value).as_tuple().exponent) > 0:
                raise CodeError(f"[NEGATIVE_SCALE_DISALLOWED] No DECIMAL has the scale of {value}.")
            found = decimal_type(Decimal(value))
            return found if found.precision <= t.MAX_DIGITS else t.DOUBLE
        return t.DOUBLE

    def _settled(self, found: DataType) -> DataType | None:
        """None for a type that says nothing, which is left out."""
        if isinstance(found, T.ArrayType):
            element = self._settled(found.elementType)
            return None if element is None else T.ArrayType(element)
        if isinstance(found, T.StructType):
            fields = [(it.name, self._settled(it.dataType)) for it in found]
            return struct_type((name, it) for name, it in fields if it is not None) or None
        return found if found != t.NULL else None if self.drops_nulls else t.STRING


def struct_type(fields: Iterable[tuple[str, DataType]]) -> T.StructType:
    return T.StructType([T.StructField(*it) for it in sorted(fields, key=lambda it: java(it[0]))])


def java(text: str) -> bytes:
    """Sorts as Java sorts text."""
    return text.encode("utf-16-be")


def merged(types: Iterable[DataType], otherwise: DataType) -> DataType:
    start: DataType = t.NULL
    return reduce(lambda one, other: _both(one, other, otherwise), types, start)


def _both(one: DataType, other: DataType, otherwise: DataType) -> DataType:
    if one == other or t.NULL in (one, other):
        return other if one == t.NULL else one
    if isinstance(one, T.StructType) and isinstance(other, T.StructType):
        fields = [*one, *other]
        return struct_type(
            (name, merged((it.dataType for it in fields if it.name == name), otherwise))
            for name in {it.name for it in fields}
        )
    if isinstance(one, T.ArrayType) and isinstance(other, T.ArrayType):
        return T.ArrayType(_both(one.elementType, other.elementType, otherwise))
    if one in t.MOMENTS and other in t.MOMENTS:
        return max(one, other, key=t.MOMENTS.index)
    return _both_numbers(one, other) or otherwise


def _both_numbers(one: DataType, other: DataType) -> DataType | None:
    if not (t.is_number(one) and t.is_number(other)):
        return None
    if t.DOUBLE in (one, other):
        return t.DOUBLE
    if t.FLOAT in (one, other):
        return t.FLOAT if t.LONG in (one, other) else None
    pair = t.as_decimal(one), t.as_decimal(other)
    whole, scale = max(it.precision - it.scale for it in pair), max(it.scale for it in pair)
    return T.DecimalType(whole + scale, scale) if whole + scale <= t.MAX_DIGITS else t.DOUBLE


def spelt(found: DataType, struct_word: str) -> str:
    if isinstance(found, T.ArrayType):
        return f"ARRAY<{spelt(found.elementType, struct_word)}>"
    if not isinstance(found, T.StructType):
        return found.simpleString().upper()
    fields = (f"{_quoted(it.name)}: {spelt(it.dataType, struct_word)}" for it in found)
    return f"{struct_word}<{', '.join(fields)}>"


def _quoted(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else f"`{name.replace('`', '``')}`"
