"""Schemas as they are stored, and their columns by name."""

import json
from functools import lru_cache

from pyspark.sql.types import StructType

from assay.errors import UnknownColumnError, nearest
from assay.logical import columns


@lru_cache(maxsize=512)
def parse_schema(text: str) -> StructType:
    return StructType.fromJson(json.loads(text))


def spelt_as_in(schema: StructType, name: str) -> str:
    """A column's name in the schema's own letter case."""
    for known in schema.names:
        if known.lower() == name.lower():
            return known
    raise UnknownColumnError(f"There is no column `{name}`.", hint=nearest(name, schema.names))


def visible_schema(schema: StructType) -> StructType:
    return StructType([field for field in schema if not field.name.startswith(columns.PREFIX)])


def repeats_a_name(schema: StructType) -> bool:
    return len({name.lower() for name in schema.names}) < len(schema)
