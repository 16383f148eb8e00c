"""Derives a table's schema from its queries, its declaration and the rows that it has."""

from collections.abc import Sequence
from functools import partial, reduce

from pyspark.sql import types as t
from pyspark.sql.types import DataType, StructField, StructType

from assay.errors import CodeError, UnsupportedError, nearest
from assay.logical import columns
from assay.logical.schemas import map_leaves
from assay.logical.type_widening import widens

_STORABLE = (
    *(t.BinaryType, t.BooleanType, t.DateType, t.NumericType, t.StringType),
    *(t.TimestampType, t.TimestampNTZType),
)


class TypeConflictError(CodeError):
    """One column would need two types."""


def check_output(output: StructType) -> None:
    lowered = [name.lower() for name in output.names]
    if not lowered:
        raise CodeError("The query has no columns.")
    for name in output.names:
        if lowered.count(name.lower()) > 1:
            raise CodeError(
                f"The query has two columns named `{name}`.",
                hint="Rename or drop one. Joining on a list of names keeps one copy of each.",
            )
        if name.startswith(columns.PREFIX):
            raise CodeError(f"Names that begin with `{columns.PREFIX}` are reserved: `{name}`.")


def from_queries(outputs: Sequence[StructType]) -> StructType:
    """The columns of all the flows, by name."""
    return reduce(_merged, outputs, StructType())


def from_declaration(declared: StructType, outputs: Sequence[StructType]) -> StructType:
    known = {name.lower() for name in declared.names}
    for name in (name for output in outputs for name in output.names):
        if name.lower() not in known:
            raise CodeError(
                f"The query has a column `{name}` that the declared schema lacks.",
                hint=nearest(name, declared.names),
            )
    # Assay fills generated columns itself, so other writers need no table feature for them.
    return StructType(
        [
            StructField(
                f.name,
                f.dataType,
                f.nullable,
                {k: v for k, v in f.metadata.items() if not k.startswith("delta.")},
            )
            for f in declared
        ]
    )


def evolved(stored: StructType, wanted: StructType) -> StructType:
    """For a table that keeps its rows: old columns stay or widen, and new ones are added."""
    merged = _merged(stored, wanted)
    strict = [{f.name.lower() for f in schema if not f.nullable} for schema in (stored, wanted)]
    notes = {field.name.lower(): field.metadata for field in wanted}
    return StructType(
        [
            StructField(
                field.name,
                field.dataType,
                not all(field.name.lower() in names for names in strict),
                notes.get(field.name.lower(), field.metadata),
            )
            for field in merged
        ]
    )


def storable(schema: StructType) -> StructType:
    def stored(field: StructField) -> StructField:
        data_type = map_leaves(field.dataType, partial(_storable, field.name))
        return StructField(field.name, data_type, field.nullable, field.metadata)

    return StructType([*map(stored, schema)])


def shared_columns(landed: StructType, table: StructType) -> list[str]:
    """Those with the same name and type."""
    types = {field.name: field.dataType.simpleString() for field in table}
    return [f.name for f in landed if types.get(f.name) == f.dataType.simpleString()]


def _merged(first: StructType, second: StructType, path: str = "") -> StructType:
    fields = {field.name.lower(): (field.name, field.dataType) for field in first}
    for field in second:
        name, old = fields.get(field.name.lower(), (field.name, field.dataType))
        fields[name.lower()] = name, _common(old, field.dataType, path + name)
    return StructType([StructField(*pair) for pair in fields.values()])


def _common(old: DataType, new: DataType, name: str) -> DataType:
    if isinstance(old, StructType) and isinstance(new, StructType):
        return _merged(old, new, path=f"{name}.")
    if isinstance(old, t.ArrayType) and isinstance(new, t.ArrayType):
        return t.ArrayType(_common(old.elementType, new.elementType, name))
    if isinstance(old, t.MapType) and isinstance(new, t.MapType):
        key = _common(old.keyType, new.keyType, name)
        return t.MapType(key, _common(old.valueType, new.valueType, name))
    if widens(new, old):
        return old
    if widens(old, new):
        return new
    raise TypeConflictError(
        f"The column `{name}` would be both {old.simpleString()} and {new.simpleString()}."
    )


def _storable(name: str, data_type: DataType) -> DataType:
    if isinstance(data_type, t.NullType | t.CharType | t.VarcharType):
        return t.StringType()
    if not isinstance(data_type, _STORABLE):
        raise UnsupportedError(
            f"The column `{name}` has the type {data_type.simpleString()}, which cannot be stored.",
            hint="Cast it to a number or to text.",
        )
    return data_type
