"""The schema in a Delta log, and whether files of one schema can be read with another."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyspark.sql import types as t
from pyspark.sql.types import DataType, StructField, StructType

from assay.errors import UnsupportedError
from assay.lake.delta.log_files import Action
from assay.logical.type_widening import widens

PHYSICAL_NAME, FIELD_ID = "delta.columnMapping.physicalName", "delta.columnMapping.id"

_KNOWN = re.compile(
    r"string|binary|boolean|byte|short|integer|long|float|double|date|timestamp|timestamp_ntz|void"
    r"|decimal\(\d+, ?\d+\)|(var)?char\(\d+\)|struct|array|map"
)


class Column(NamedTuple):
    name: str
    """With those of the columns that it lies in."""
    data_type: DataType


def schema_of(metadata: Action, table: str) -> StructType:
    described = json.loads(metadata["schemaString"])
    # Before PySpark sees it, which would import or unpickle what a user-defined type names.
    for kind, name in _types(described, ""):
        if not _KNOWN.fullmatch(kind):
            raise UnsupportedError(
                f"{table} has a {kind.upper()} column, `{name}`, which is not supported."
            )
    return StructType.fromJson(described)


def mapping_of(metadata: Action) -> str:
    return str(
        (metadata.get("configuration") or {}).get("delta.columnMapping.mode", "none")
    ).lower()


def physical_name(field: StructField, mapping: str) -> str:
    """What the files and the partition values call it."""
    return str(field.metadata.get(PHYSICAL_NAME, field.name) if mapping != "none" else field.name)


def columns_of(schema: StructType, mapping: str) -> dict[str, Column]:
    """At every depth, by their physical paths."""

    def below(data_type: DataType, path: str, name: str) -> Iterator[tuple[str, Column]]:
        members: list[tuple[str, str, DataType]] = []
        if isinstance(data_type, StructType):
            members = [(physical_name(f, mapping), f.name, f.dataType) for f in data_type]
        elif isinstance(data_type, t.ArrayType):
            members = [("element", "element", data_type.elementType)]
        elif isinstance(data_type, t.MapType):
            members = [("key", "key", data_type.keyType), ("value", "value", data_type.valueType)]
        for physical, logical, inner in members:
            yield path + physical.lower(), Column(name + logical, inner)
            yield from below(inner, f"{path}{physical.lower()}.", f"{name}{logical}.")

    return dict(below(schema, "", ""))


def misread(old: dict[str, Column], new: dict[str, Column]) -> str | None:
    """A column of the old files that the new schema would give other values for."""
    names = {column.name.lower() for column in new.values()}
    for path, column in old.items():
        if path in new and not _reads_as(column.data_type, new[path].data_type):
            return column.name
        if path not in new and column.name.lower() in names:
            return column.name
    return None


def _reads_as(old: DataType, new: DataType) -> bool:
    """The same type, or one that Delta Lake's type widening allows."""
    if isinstance(old, StructType | t.ArrayType | t.MapType):
        return type(old) is type(new)
    return widens(old, new)


def _types(described: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(described, str):
        yield described, name
        return
    yield described["type"], name
    for field in described.get("fields", ()):
        if (field.get("metadata") or {}).get("__COLLATIONS"):
            yield "collated", field["name"]
        yield from _types(field["type"], field["name"])
    for part in described.keys() & {"elementType", "keyType", "valueType"}:
        yield from _types(described[part], name)
