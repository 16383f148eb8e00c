"""Turns the values that a test writes into those of a column's type."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

import pyarrow as pa
from dateutil import tz
from dateutil.parser import isoparse
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema, to_arrow_type

from assay.errors import UsageError, nearest
from assay.logical.columns import visible

Row = Mapping[str, Any]


@dataclass(frozen=True)
class YamlScalar:
    """An unquoted YAML value. As text, `007` and `19.90` must stay as they were written."""

    text: str
    value: Any


class Fields(dict[str, Any]):
    """A row or a struct, as against a map. It need not name every field."""


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.value if isinstance(value, YamlScalar) else value


def names_in(rows: Iterable[Row]) -> list[str]:
    return list({name.lower(): name for row in rows for name in row}.values())


def inferred(rows: Sequence[Row], name: str) -> T.DataType:
    """Text, if the values have no one type."""
    values = [plain(value) for row in rows for key, value in row.items() if key == name]
    try:
        found = from_arrow_type(pa.array(values).type)
    except (pa.ArrowException, OverflowError):
        return T.StringType()
    return T.StringType() if isinstance(found, T.NullType) else found


def as_arrow(rows: Sequence[Row], schema: T.StructType, zone: str, given: str) -> pa.Table:
    """A column that a row does not name is NULL."""
    try:
        typed = [typed_row(row, schema, zone) for row in rows]
    except UsageError as error:
        error.message = f"In the rows given for {given}: {error.message}"
        raise
    return pa.Table.from_pylist(typed, to_arrow_schema(schema.toNullable(), timezone="UTC"))


def typed_row(row: Row, schema: T.StructType, zone: str) -> Fields:
    fields, typed = {field.name.lower(): field for field in schema}, Fields()
    for name, value in row.items():
        if (field := fields.get(name.lower())) is None:
            raise UsageError(
                f"There is no column `{name}`.", hint=nearest(name, visible(schema.names))
            )
        try:
            typed[field.name] = _typed(value, field.dataType, zone)
        except (ValueError, TypeError, ArithmeticError):
            kind = field.dataType.simpleString()
            raise UsageError(f"`{name}` is of type {kind}, and {_text(value)!r} is not.") from None
    return typed


def _instant(value: Any, zone: str) -> datetime:
    found = value if isinstance(value, datetime) else isoparse(_text(value))
    local = tz.gettz(f"UTC{zone}" if zone[0] in "+-" else zone)
    return (found if found.tzinfo else found.replace(tzinfo=local)).astimezone(timezone.utc)


def _typed(value: Any, kind: T.DataType, zone: str) -> Any:
    if value is None:
        return None
    if isinstance(kind, T.StructType) and isinstance(value, Mapping):
        return typed_row(value, kind, zone)
    if isinstance(kind, T.MapType) and isinstance(value, Mapping):
        return {
            _typed(key, kind.keyType, zone): _typed(item, kind.valueType, zone)
            for key, item in value.items()
        }
    if isinstance(kind, T.ArrayType) and isinstance(value, list | tuple):
        return [_typed(item, kind.elementType, zone) for item in value]
    if isinstance(kind, T.StructType | T.MapType | T.ArrayType):
        raise TypeError
    # Arrow refuses what is out of range, and rounds a FLOAT as the engine does.
    return pa.scalar(_scalar(value, kind, zone), to_arrow_type(kind, timezone="UTC")).as_py()


def _scalar(value: Any, kind: T.DataType, zone: str) -> Any:
    if isinstance(kind, T.TimestampType):
        return _instant(value, zone)
    if isinstance(kind, T.BinaryType):
        return value if isinstance(value, bytes) else _text(value).encode()
    if isinstance(kind, T.BooleanType):
        return _text(value).lower() == "true" if value in ("true", "false") else plain(value)
    if isinstance(kind, T.DoubleType | T.FloatType):
        return plain(value) if isinstance(plain(value), float) else float(_text(value))
    for family, read in (
        (T.StringType, str),
        (T.IntegralType, int),
        (T.DecimalType, Decimal),
        (T.DateType, date.fromisoformat),
        (T.TimestampNTZType, isoparse),
    ):
        if isinstance(kind, family):
            return read(_text(value))
    return plain(value)


def _text(value: Any) -> str:
    if isinstance(value, YamlScalar):
        return value.text
    if isinstance(value, Mapping | list | tuple | bool):
        return json.dumps(plain(value), ensure_ascii=False, separators=(",", ":"), default=str)
    return value.decode() if isinstance(value, bytes) else str(value)
