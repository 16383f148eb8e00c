"""What Spark reads of a broken document: an error inside a field may cost only that field."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat.rowwise.json_text import Syntax
from assay.engine.spark_compat.rowwise.json_tokens import NAME, Tokens

Check = Callable[[Any, T.DataType], object]
"""Raises ValueError for a value that is not of the type."""


def recovered(text: str, schema: T.DataType, syntax: Syntax, check: Check) -> Any:
    """The parts that could be read, as a document. Raises ValueError if all is lost."""
    tokens = Tokens(text, syntax)
    if tokens.next() == "{" and isinstance(schema, T.ArrayType):
        schema = schema.elementType if isinstance(schema.elementType, T.StructType) else schema
    return _value(tokens, schema, check)


def _value(tokens: Tokens, to: T.DataType, check: Check) -> Any:
    if tokens.token == NAME:
        tokens.next()
    if tokens.token is None:
        return None
    if isinstance(to, T.StructType) and tokens.token == "{":
        return _fields(tokens, to, check)
    if isinstance(to, T.ArrayType) and tokens.token == "[":
        more = iter(lambda: tokens.until("]"), False)
        return [_value(tokens, to.elementType, check) for _ in more]
    if isinstance(to, T.MapType) and tokens.token == "{":
        return _entries(tokens, to, check)
    if tokens.token in ("{", "[") and not isinstance(to, T.StringType | T.VariantType):
        raise ValueError(tokens.token)
    check(value := tokens.value(), to)
    return value


def _fields(tokens: Tokens, to: T.StructType, check: Check) -> dict[str, Any]:
    found, types = {}, {it.name: it.dataType for it in to}
    while tokens.until("}"):
        if (name := tokens.name) is None or name not in types:
            tokens.skip_children()
            continue
        try:
            found[name] = _value(tokens, types[name], check)
        except ValueError:
            tokens.skip_children()
    return found


def _entries(tokens: Tokens, to: T.MapType, check: Check) -> dict[Any, Any]:
    """A bad entry costs the whole map, but only once that has been read."""
    found, is_whole = {}, True
    while tokens.until("}"):
        try:
            name = tokens.name
            found[name] = _value(tokens, to.valueType, check)
        except ValueError:
            is_whole = False
            tokens.skip_children()
    if not is_whole or None in found:
        raise ValueError(found)
    return found
