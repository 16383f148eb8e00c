"""Delta Lake's rules for the columns of a write."""

import json
import re
from collections.abc import Iterable

from pyspark.sql import types as t
from pyspark.sql.types import DataType, StructField, StructType

from assay.errors import nearest
from assay.lake.state import TableState
from assay.logical import build
from assay.logical.tree import Expression
from assay.logical.type_widening import widens
from assay.pipeline.tables import table_schema
from assay.scripts.errors import AnalysisError
from assay.sql.lower import lower_expression
from assay.sql.types import DEFAULT

_UPCASTS = (t.ByteType(), t.ShortType(), t.IntegerType())
_EVOLVE = "To add it, set the option `mergeSchema` to true."
_REPLACE = "Cast it, or overwrite the table with the option `overwriteSchema`."


def merged(table: StructType, rows: StructType, *, evolving: bool, casting: bool) -> StructType:
    """The table's columns once it takes these rows."""

    def struct(old: StructType, new: StructType, path: str) -> StructType:
        fields = {field.name.lower(): field for field in old}
        for field in new:
            name, known = path + field.name, fields.get(field.name.lower())
            if known is None and not evolving:
                hint = f"{nearest(field.name, old.names)} {_EVOLVE}"
                raise AnalysisError(
                    f"Schema mismatch: the table has no column `{name}`.", hint=hint
                )
            fields[field.name.lower()] = (
                StructField(
                    known.name,
                    common(known.dataType, field.dataType, name),
                    known.nullable,
                    known.metadata,
                )
                if known
                else StructField(field.name, field.dataType)
            )
        return StructType(list(fields.values()))

    def common(old: DataType, new: DataType, name: str) -> DataType:
        if isinstance(old, StructType) and isinstance(new, StructType):
            return struct(old, new, f"{name}.")
        if isinstance(old, t.ArrayType) and isinstance(new, t.ArrayType):
            return t.ArrayType(common(old.elementType, new.elementType, name))
        if isinstance(old, t.MapType) and isinstance(new, t.MapType):
            key = common(old.keyType, new.keyType, name)
            return t.MapType(key, common(old.valueType, new.valueType, name))
        return old if casting else _common_plain(old, new, name, evolving=evolving)

    return table_schema.storable(struct(table, rows, ""))


def assigned(value: Expression, own: DataType, field: StructField) -> Expression:
    """A number that is too large must fail. A cast would wrap it around, but not its text."""
    narrows = field.dataType in _UPCASTS and not widens(own, field.dataType)
    if narrows and isinstance(own, t.NumericType):
        return build.cast(build.cast(value, t.LongType()), t.StringType())
    return value


def defaults(table: StructType, given: Iterable[str]) -> dict[str, Expression]:
    """For the columns that have a DEFAULT, and that a write leaves out."""
    named = set(map(str.lower, given))
    return {
        field.name: build.cast(lower_expression(field.metadata[DEFAULT]), field.dataType)
        for field in table
        if DEFAULT in field.metadata and field.name.lower() not in named
    }


def for_storing(declared: StructType) -> StructType:
    """Assay fills generated columns itself, so their notes are kept under its own name."""
    fields = []
    for field in table_schema.storable(declared):
        # The engine takes only text in a column's metadata.
        notes = {k: v if isinstance(v, str) else json.dumps(v) for k, v in field.metadata.items()}
        notes = {re.sub(r"^delta\.", "assay.", key): value for key, value in notes.items()}
        fields.append(StructField(field.name, field.dataType, field.nullable, notes))
    return StructType(fields)


def declared_for(table: TableState) -> StructType:
    fields = []
    for field in table.visible_schema():
        notes = {re.sub(r"^assay\.", "delta.", key): note for key, note in field.metadata.items()}
        fields.append(StructField(field.name, field.dataType, field.nullable, notes))
    return StructType(fields)


def is_filled_in(field: StructField) -> bool:
    return is_generated(field) or "assay.identity.start" in field.metadata


def is_generated(field: StructField) -> bool:
    return "assay.generationExpression" in field.metadata


def refuse_given_identities(table: StructType, names: list[str]) -> None:
    for field in table:
        always = field.metadata.get("assay.identity.allowExplicitInsert") == "false"
        if always and field.name.lower() in map(str.lower, names):
            raise AnalysisError(f"`{field.name}` is GENERATED ALWAYS, and takes no value.")


def _common_plain(old: DataType, new: DataType, name: str, *, evolving: bool) -> DataType:
    if new in (old, t.NullType()) or (old in _UPCASTS and widens(new, old)):
        return old
    upcast = old in _UPCASTS and new in _UPCASTS
    if upcast and evolving:
        return new
    raise AnalysisError(
        f"Failed to merge fields: `{name}` is {old.simpleString()} in the table, "
        f"and {new.simpleString()} in the rows.",
        hint=_REPLACE,
    )
