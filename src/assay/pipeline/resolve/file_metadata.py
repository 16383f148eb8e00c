"""`_metadata` and `input_file_name()`: hidden columns that a file read gives to those who ask."""

from dataclasses import replace

from pyspark.sql.types import StructType

from assay.connectors.worker_read import FILE_FIELDS, file_column
from assay.errors import UnsupportedError
from assay.logical import build, driving_path, tree
from assay.logical.carry import carry, spell_out_stars
from assay.logical.functions import function_name
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

_NAME = "_metadata"
_FUNCTIONS = {
    "input_file_name": "file_path",
    "input_file_block_start": "file_block_start",
    "input_file_block_length": "file_block_length",
}


def expose_file_metadata(plan: Relation, resolver: Resolver) -> Relation:
    return tree.rewrite(plan, lambda node: _exposed(node, resolver))


def _exposed(node: Relation, resolver: Resolver) -> Relation | None:
    parts = list(tree.walk_expressions(node))
    named = any(_path(part) is not None for part in parts)
    if not named and not any(function_name(part) in _FUNCTIONS for part in parts):
        return None
    source = next(iter(driving_path.below(node) or tree.inputs(node)), None)
    # A table may have stored the column, and then it is a column like any other.
    by_name = named and source is not None and _NAME not in resolver(source).names
    fields = list(dict.fromkeys(field for part in parts for field in _fields(part, by_name)))
    if source is None or not fields:
        return None
    _fetch(source, fields, resolver)
    spell_out_stars(node, resolver)
    for item in (*node.project.expressions, *node.aggregate.grouping_expressions):
        if _fields(item, by_name):
            name = f"{function_name(item)}()" if function_name(item) else _last_part(item)
            item.CopyFrom(build.alias(item, name))
    rewritten = tree.rewrite_expressions(node, lambda part: _value(part, by_name))
    rewritten.ClearField("common")
    return build.drop(rewritten, [file_column(field).name for field in fields])


def _fetch(node: Relation, fields: list[str], resolver: Resolver) -> None:
    """Bring the fields up to `node` from the file reads below it."""
    # An earlier step may have asked for them too, and dropped them afterwards.
    wanted = {file_column(field).name for field in fields}
    if wanted & set(node.drop.column_names):
        node.drop.column_names[:] = [name for name in node.drop.column_names if name not in wanted]
    there = resolver(node).names
    fields = [field for field in fields if file_column(field).name not in there]
    if not fields:
        return
    scan = scan_of(node)
    if scan and scan.kind == "source":
        added = [file_column(field) for field in fields]
        wider = replace(scan, columns=StructType([*scan.schema, *added]).json())
        tree.replace(node, wider.relation())
        return
    if scan and scan.kind == "table":
        # Spark would name one of the table's own Parquet files, which says no more than this.
        values = {
            file_column(field).name: build.literal(scan.name)
            if field in ("file_path", "file_name")
            else build.null(file_column(field).dataType)
            for field in fields
        }
        tree.replace(node, build.with_columns(scan.relation(), values))
        return
    if not driving_path.below(node) or node.deduplicate.all_columns_as_keys:
        raise UnsupportedError(
            "`_metadata` and input_file_name() are not known at this point of the query.",
            hint="Select them right after reading the files.",
        )
    for child in driving_path.below(node):
        _fetch(child, fields, resolver)
    carry(node, [file_column(field).name for field in fields], resolver)


def _path(part: Expression) -> tuple[str, ...] | None:
    """What follows `_metadata` in a column's name, which may have a table's alias before it."""
    written = part.unresolved_attribute.unparsed_identifier
    written = written or part.unresolved_star.unparsed_target.removesuffix(".*")
    if _NAME not in written:
        return None
    names = parse_name(written)
    return names[names.index(_NAME) + 1 :] if _NAME in names[:2] else None


def _last_part(part: Expression) -> str:
    return (_NAME, *(_path(part) or ()))[-1]


def _fields(part: Expression, by_name: bool) -> list[str]:
    if function_name(part) in _FUNCTIONS:
        return [_FUNCTIONS[function_name(part)]]
    path = _path(part) if by_name else None
    if path is None:
        return []
    if tree.kind(part) == "unresolved_star":
        raise UnsupportedError("`_metadata.*` is not supported.", hint="Name its fields.")
    if path and path[0].lower() not in FILE_FIELDS:
        raise UnsupportedError(
            f"`_metadata.{path[0]}` is not supported.",
            hint=f"Its fields are {', '.join(FILE_FIELDS)}.",
            place=tree.place_of(part),
        )
    return [path[0].lower()] if path else list(FILE_FIELDS)


def _value(part: Expression, by_name: bool) -> Expression | None:
    values = {field: build.column(file_column(field).name) for field in _fields(part, by_name)}
    if len(values) <= 1:
        return next(iter(values.values()), None)
    return build.struct(values.items())
