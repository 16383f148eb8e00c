"""`to_csv`."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.csv_text import Dialect
from assay.engine.spark_compat.rowwise.numbers import float_text
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats


@dataclass(frozen=True)
class CsvWriter:
    dialect: Dialect
    times: TimeFormats
    null: str | None


def to_csv(row: dict[str, Any], source: T.StructType, writer: CsvWriter) -> str:
    def field(at: int, declared: T.StructField) -> str:
        if (value := row[declared.name]) is not None:
            return dialect.written(_text(value, declared.dataType, writer), is_first=at == 0)
        if writer.null:
            return dialect.written(writer.null, is_first=at == 0)
        return dialect.quote * 2 if dialect.quotes_all else ""

    dialect = writer.dialect
    return dialect.separator.join(field(at, it) for at, it in enumerate(source))


def _text(value: Any, source: T.DataType, writer: CsvWriter) -> str:
    if isinstance(source, T.ArrayType):
        return f"[{_listed([(it, source.elementType) for it in value], writer)}]"
    if isinstance(source, T.StructType):
        return "{" + _listed([(value[it.name], it.dataType) for it in source], writer) + "}"
    if isinstance(source, T.MapType):
        entries = (
            f"{_text(key, source.keyType, writer)} ->{_member(it, source.valueType, writer)}"
            for key, it in value
        )
        return "{" + ", ".join(entries) + "}"
    if source in t.MOMENTS:
        return writer.times.write(value, source)
    if source in t.FLOATS:
        return float_text(value, single=source == t.FLOAT)
    if source == t.BINARY:
        return f"[{value.hex(' ').upper()}]"
    return str(value).lower() if source == t.BOOLEAN else str(value)


def _listed(members: list[tuple[Any, T.DataType]], writer: CsvWriter) -> str:
    text = ",".join(_member(*it, writer) for it in members)
    return text[1:] if members and members[0][0] is not None else text


def _member(value: Any, source: T.DataType, writer: CsvWriter) -> str:
    """With the space that goes before it."""
    if value is None:
        return "" if writer.null is None else f" {writer.null}"
    return f" {_text(value, source, writer)}"
