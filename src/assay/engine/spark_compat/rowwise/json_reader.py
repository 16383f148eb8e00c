"""`from_json`: a value of the wrong type is NULL, and the fields beside it are kept."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import json_text, moments, numbers
from assay.engine.spark_compat.rowwise.json_recovery import recovered
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats
from assay.engine.spark_compat.rowwise.variants import builder

Convert = Callable[[Any, list[bool]], Any]
"""Raises ValueError for a value of the wrong type. It notes in the list any that it let pass."""

_SPECIAL_FLOATS = {
    "NaN": "nan", "Infinity": "inf", "+Infinity": "inf", "+INF": "inf",
    "-Infinity": "-inf", "-INF": "-inf",
}  # fmt: skip


@dataclass(frozen=True)
class JsonReader:
    schema: T.DataType
    times: TimeFormats
    syntax: json_text.Syntax
    corrupt_column: str
    fail_fast: bool

    @cached_property
    def convert(self) -> Convert:
        return _converter(self.schema, self)


def from_json(text: str, reader: JsonReader) -> Any:
    if not text.strip(" \t\r\n"):
        return None
    schema, faults = reader.schema, list[bool]()
    try:
        document = _document(text, reader, faults)
        if isinstance(document, dict) and isinstance(schema, T.ArrayType):
            document = [document] if isinstance(schema.elementType, T.StructType) else document
        if document is None and not isinstance(schema, T.VariantType):
            raise ValueError(text)
        result = reader.convert(document, faults)
    except (ValueError, RecursionError):
        result, faults = {} if isinstance(schema, T.StructType) else None, [True]
    if faults and reader.fail_fast:
        raise ValueError(f"[MALFORMED_RECORD_IN_PARSING] from_json cannot read {text[:200]}")
    if faults and isinstance(schema, T.StructType):
        result[reader.corrupt_column] = text
    return result


def _document(text: str, reader: JsonReader, faults: list[bool]) -> Any:
    try:
        return reader.syntax.load(text)
    except ValueError:
        if isinstance(reader.schema, T.VariantType):  # which has no parts to keep
            raise
        faults.append(True)
    return recovered(
        text, reader.schema, reader.syntax, lambda it, to: _converter(to, reader)(it, [])
    )


def _converter(to: T.DataType, reader: JsonReader) -> Convert:
    if isinstance(to, T.StructType):
        return _struct({it.name: _converter(it.dataType, reader) for it in to})
    if isinstance(to, T.ArrayType):
        element = _converter(to.elementType, reader)
        return lambda value, faults: (
            None if value is None else [element(it, faults) for it in _expect(value, list)]
        )
    if isinstance(to, T.MapType):
        entry = _converter(to.valueType, reader)
        return lambda value, faults: (
            None
            if value is None
            else [(key, entry(it, faults)) for key, it in _expect(value, dict).items()]
        )
    if isinstance(to, T.VariantType):
        return lambda value, _: builder.from_document(value)
    simple = _simple(to, reader)

    def convert(value: Any, _: list[bool]) -> Any:
        if value is None:
            return None
        if (result := simple(value)) is None:
            raise ValueError(value)
        return result

    return convert


def _struct(fields: dict[str, Convert]) -> Convert:
    def convert(value: Any, faults: list[bool]) -> dict[str, Any] | None:
        if value is None:
            return None
        row = {}
        for name, member in _expect(value, dict).items():
            if name in fields:
                try:
                    row[name] = fields[name](member, faults)
                except ValueError:
                    faults.append(True)
        return row

    return convert


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError(value)
    return value


def _simple(to: T.DataType, reader: JsonReader) -> Callable[[Any], Any]:
    if to == t.STRING:
        return lambda it: it if type(it) is str else json_text.reprinted(it)
    if to == t.BYTE:  # Spark's parser takes unsigned bytes too
        return lambda it: numbers.wrap(it, 8) if type(it) is int and -128 <= it < 256 else None
    if t.is_integral(to):
        half = 1 << (t.BITS[to] - 1)
        return lambda it: it if type(it) is int and -half <= it < half else None
    if to in t.FLOATS:
        return lambda it: _float(it, reader.syntax)
    if isinstance(to, T.DecimalType):
        return lambda it: _decimal(it, to)
    if to in t.MOMENTS:
        return lambda it: _moment(it, to, reader.times)
    if to == t.BINARY:
        return lambda it: base64.b64decode("".join(_expect(it, str).split()), validate=True)
    return lambda it: _expect(it, bool) if to == t.BOOLEAN else None


def _float(value: Any, syntax: json_text.Syntax) -> float | None:
    if type(value) is float:
        return value
    if type(value) is str:
        return float(_SPECIAL_FLOATS.get(value, "")) if syntax.non_numeric_numbers else None
    return float(str(value)) if type(value) is int or isinstance(value, Decimal) else None


def _decimal(value: Any, to: T.DecimalType) -> Decimal | None:
    if type(value) is str:
        text = value.replace(",", "")
        return numbers.parse_decimal(text, to.precision, to.scale) if text == text.strip() else None
    try:
        is_number = type(value) is int or isinstance(value, Decimal)
        return numbers.fit(Decimal(value), to.precision, to.scale) if is_number else None
    except InvalidOperation:
        return None


def _moment(value: Any, to: T.DataType, times: TimeFormats) -> int | None:
    if type(value) is int and to == t.TIMESTAMP:
        return numbers.wrap(value * moments.SECOND, 64) if abs(value) < 2**63 else None
    return times.read(_expect(value, str), to)
