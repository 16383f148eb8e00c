"""VARIANT values from JSON, and from values of other types."""

from decimal import Decimal
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.json_text import Repeating, Scientific, Syntax
from assay.engine.spark_compat.rowwise.variants.encoding import Typed, Variant, decoded, encoded

_SYNTAX = Syntax(single_quotes=False, non_numeric_numbers=False, exact=True)


def parse_json(text: str, lenient: bool) -> Variant | None:
    try:
        return from_document(_SYNTAX.load(text))
    except ValueError as error:
        if lenient:
            return None
        message = f"[MALFORMED_RECORD_IN_PARSING] parse_json cannot read {text[:200]}: {error}"
        raise ValueError(message) from None


def from_document(document: Any) -> Variant:
    return encoded(_held(document))


def _held(value: Any) -> Any:
    """A number is a decimal if that holds it, unless it is whole or has an exponent."""
    kind = type(value)
    if kind is str:
        return value
    if kind is dict:
        return {key: _held(it) for key, it in value.items()}
    if kind is list:
        return list(map(_held, value))
    if kind is Repeating:
        raise ValueError("an object has a key twice")
    if kind is Decimal or (kind is int and not -(2**63) <= value < 2**63):
        number = Decimal(value)
        whole, _, fraction = f"{number:f}".lstrip("-0").partition(".")
        return number if len(whole + fraction) <= t.MAX_DIGITS else float(number)
    return float(value) if kind is Scientific else value


def to_variant(value: Any, source: T.DataType) -> Variant:
    return encoded(_typed(value, source))


def _typed(value: Any, source: T.DataType) -> Any:
    if value is None:
        return None
    if isinstance(source, T.ArrayType):
        return [_typed(it, source.elementType) for it in value]
    if isinstance(source, T.MapType):
        return {key: _typed(it, source.valueType) for key, it in value}
    if isinstance(source, T.StructType):
        return {it.name: _typed(value[it.name], it.dataType) for it in source}
    if isinstance(source, T.VariantType):
        return decoded(value)
    return Typed(source, value) if source in (t.FLOAT, *t.MOMENTS) else value
