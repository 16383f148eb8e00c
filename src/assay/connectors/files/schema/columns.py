"""Builds a read's schema from what was known, what was seen and what the user hinted."""

from collections.abc import Callable, Sequence

from pyspark.sql import types as T

from assay.connectors.files.options.read_options import Options
from assay.connectors.files.schema.value_types import LongIds, settled, wider
from assay.engine.spark_compat.types import leaves, with_leaves
from assay.errors import UnsupportedError
from assay.logical.type_widening import widens

Columns = dict[str, T.DataType]

_STRING, _NULL, _DOUBLE = T.StringType(), T.NullType(), T.DoubleType()


def columns_of(struct: T.DataType | None) -> Columns:
    fields = struct.fields if isinstance(struct, T.StructType) else []
    return {field.name: field.dataType for field in fields}


def struct_of(columns: Columns) -> T.StructType:
    return T.StructType([T.StructField(name, kind) for name, kind in columns.items()])


def nullable(kind: T.DataType) -> T.DataType:
    """A file can leave out any value, so Spark reads every column as nullable."""
    if isinstance(kind, T.StructType | T.ArrayType | T.MapType):
        kind = kind.toNullable()
    sized = T.CharType | T.VarcharType
    return with_leaves(kind, lambda leaf: _STRING if isinstance(leaf, sized) else leaf)


def check_type(name: str, kind: T.DataType) -> None:
    """Refuses the types that no file can be read into."""
    readable = T.NumericType | T.StringType | T.BooleanType | T.BinaryType | T.NullType
    moments = T.DateType | T.TimestampType | T.TimestampNTZType
    if unreadable := [leaf for leaf in leaves(kind) if not isinstance(leaf, readable | moments)]:
        raise UnsupportedError(
            f"Reading `{name}` from files as {unreadable[0].simpleString()} is not supported.",
            hint="Read it as STRING.",
        )


def declared_types(options: Options) -> list[tuple[str, T.DataType]]:
    """The types in the given schema and in the hints, each with the name of its column."""
    hinted = ((path[0], nullable(kind)) for path, kind in options.hints.items())
    return [*columns_of(options.schema).items(), *hinted]


def absorb(
    seen: Columns, more: Columns, stated: bool, form: Callable[[str], str] = str.lower
) -> None:
    """Adds what one block showed. A name keeps the spelling in which it was first seen."""
    by_form = {form(name): name for name in seen}
    by_lower = {name.lower(): name for name in seen}
    for key, kind in more.items():
        alike = by_form.get(form(key), key)
        name = by_lower.get(key.lower(), key if alike in more else alike)
        by_lower[name.lower()] = name
        seen[name] = _merged(seen.get(name, _NULL), kind, stated)


def _merged(one: T.DataType, other: T.DataType, stated: bool) -> T.DataType:
    if isinstance(other, T.StructType) and isinstance(one, T.StructType | T.NullType):
        fields = columns_of(one)
        absorb(fields, columns_of(other), stated)
        return struct_of(fields)
    if isinstance(other, T.ArrayType) and isinstance(one, T.ArrayType | T.NullType):
        element = one.elementType if isinstance(one, T.ArrayType) else _NULL
        return T.ArrayType(_merged(element, other.elementType, stated))
    if isinstance(other, T.MapType) and isinstance(one, T.MapType):
        key = _merged(one.keyType, other.keyType, stated)
        return T.MapType(key, _merged(one.valueType, other.valueType, stated))
    if (both := wider(one, other)) is not None:
        return both
    # A file that states another type does not turn the column into text.
    # pandas makes doubles of the ids in a file that lacks one.
    return _STRING if not stated else other if (one, other) == (_DOUBLE, LongIds()) else one


def grown(known: Columns, seen: Columns, options: Options) -> Columns:
    """The known columns, then the new ones, with the hints applied."""
    columns = _grown_fields(known, seen, options)
    hinted = _hinted_columns(columns, options)
    # A new column takes the name of its hint. One that has landed keeps its own.
    renamed = {name: hint for hint, name in hinted.items() if name not in known}
    columns = {renamed.get(name, name): kind for name, kind in columns.items()}
    for (first, *rest), kind in options.hints.items():
        name = hinted[first] if hinted.get(first) in known else first
        columns = columns_of(_hinted(struct_of(columns), (name, *rest), nullable(kind)))
    return columns


def _hinted_columns(columns: Columns, options: Options) -> dict[str, str]:
    """By hint, the column whose name differs from it in more than its case."""
    names = list(columns)
    matched = match_names(names, [path[0] for path in options.hints], options.format.name_key)
    return {hint: names[i] for i, hint in matched.items() if hint.lower() != names[i].lower()}


def _grown_fields(known: Columns, seen: Columns, options: Options) -> Columns:
    by_lower = {name.lower(): kind for name, kind in seen.items()}
    columns = {
        name: _grown(kind, by_lower.get(name.lower(), _NULL), options)
        for name, kind in known.items()
    }
    taken = {name.lower() for name in known}
    new = [name for name in seen if name.lower() not in taken]
    for name in sorted(new) if options.format.sorts_columns else new:
        columns[name] = _grown(_NULL, seen[name], options)
    return columns


def _grown(known: T.DataType, seen: T.DataType, options: Options) -> T.DataType:
    is_new = known == _NULL
    if isinstance(seen, T.StructType) and (is_new or isinstance(known, T.StructType)):
        fields = _grown_fields(columns_of(known), columns_of(seen), options)
        return struct_of(fields) if fields else _STRING
    if isinstance(seen, T.ArrayType) and (is_new or isinstance(known, T.ArrayType)):
        element = known.elementType if isinstance(known, T.ArrayType) else _NULL
        return T.ArrayType(_grown(element, seen.elementType, options))
    if isinstance(seen, T.MapType) and (is_new or isinstance(known, T.MapType)):
        old = known if isinstance(known, T.MapType) else T.MapType(_NULL, _NULL)
        key = _grown(old.keyType, seen.keyType, options)
        return T.MapType(key, _grown(old.valueType, seen.valueType, options))
    if is_new:
        return settled(seen)
    both = wider(known, settled(seen)) if options.widens else None
    return both if both is not None and widens(known, both) else known


def _hinted(kind: T.DataType, path: tuple[str, ...], hint: T.DataType) -> T.DataType:
    if not path:
        return hint
    step, rest = path[0], path[1:]
    if step.lower() == "element" and not isinstance(kind, T.StructType):
        element = kind.elementType if isinstance(kind, T.ArrayType) else _STRING
        return T.ArrayType(_hinted(element, rest, hint))
    if isinstance(kind, T.MapType) and step.lower() in ("key", "value"):
        if step.lower() == "key":
            return T.MapType(_hinted(kind.keyType, rest, hint), kind.valueType)
        return T.MapType(kind.keyType, _hinted(kind.valueType, rest, hint))
    fields = columns_of(kind)
    name = next((name for name in fields if name.lower() == step.lower()), step)
    fields[name] = _hinted(fields.get(name, _STRING), rest, hint)
    return struct_of(fields)


def as_text(seen: T.DataType, known: T.DataType | None) -> T.DataType:
    """What was seen, with no type inferred: only what is known to be nested stays so."""
    if isinstance(seen, T.StructType) and isinstance(known, T.StructType):
        fields = {name.lower(): kind for name, kind in columns_of(known).items()}
        members = columns_of(seen).items()
        return struct_of({name: as_text(kind, fields.get(name.lower())) for name, kind in members})
    if isinstance(seen, T.ArrayType) and isinstance(known, T.ArrayType):
        return T.ArrayType(as_text(seen.elementType, known.elementType))
    return _NULL


def match_names(
    own: Sequence[str], wanted: Sequence[str], key: Callable[[str], str]
) -> dict[int, str]:
    """By position, the wanted name that an own one stands for. The closest spelling wins."""
    matched: dict[int, str] = {}
    for form in (str, str.lower, key):
        taken = set(matched.values())
        free = {form(name): name for name in reversed(wanted) if name not in taken}
        for position, name in enumerate(own):
            if position not in matched and form(name) in free:
                matched[position] = free.pop(form(name))
    return matched
