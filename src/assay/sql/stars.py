"""`*`, `t.*` and `* EXCEPT`. A star stays a star unless its columns have to be known."""

from dataclasses import replace

from pyspark.sql.types import DataType, StructType
from sqlglot import exp

from assay.logical import build
from assay.logical.names import parse_name
from assay.logical.tree import Expression
from assay.sql.scope import FromColumn, Parts, Scope, folded, star


def lower(node: exp.Expr, scope: Scope) -> list[Expression]:
    target: Parts = scope.shorten(node.args["parts"], star=True)
    without: tuple[Parts, ...] = node.args.get("without") or ()
    if not without and (not scope.mapped if target else scope.keeps_star):
        return [star(target)]
    kept = scope.columns(target)
    for written in without:
        _remove(kept, scope.shorten(written), node, scope)
    return [column.expression() for column in kept]


def columns_of(value: Expression, scope: Scope) -> list[FromColumn]:
    written = value.unresolved_star.unparsed_target.removesuffix(".*")
    return scope.columns(parse_name(written) if written else ())


def _remove(kept: list[FromColumn], name: Parts, node: exp.Expr, scope: Scope) -> None:
    label, path = scope.split(name)
    found = [
        index
        for index, column in enumerate(kept)
        if column.name.lower() == path[0] and (not label or column.label in ("", label))
    ]
    if not found:
        raise scope.unknown(name, node)
    if len(found) > 1:
        hint = "Put its table's name before it."
        raise scope.context.wrong(f"Column `{name[-1]}` in EXCEPT is ambiguous.", node, hint)
    column = kept.pop(found[0])
    if inside := name[len(name) - len(path) + 1 :]:
        struct = scope.context.resolver(build.select(scope.rows, [column.value]))[0].dataType
        if not _has_field(struct, folded(inside)):
            raise scope.unknown(name, node)
        smaller = Expression()
        smaller.update_fields.struct_expression.CopyFrom(column.value)
        smaller.update_fields.field_name = ".".join(map(build.quote, inside))
        kept.insert(found[0], replace(column, value=smaller))


def _has_field(data_type: DataType, path: Parts) -> bool:
    fields = data_type.fields if isinstance(data_type, StructType) else []
    return not path or any(
        field.name.lower() == path[0] and _has_field(field.dataType, path[1:]) for field in fields
    )
