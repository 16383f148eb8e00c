"""PIVOT and UNPIVOT."""

from functools import partial

from sqlglot import exp

from assay.logical import build
from assay.logical.filtered_aggregates import cell
from assay.logical.tree import Expression, Relation
from assay.sql import shapes, tables
from assay.sql.dialect import nodes
from assay.sql.expressions import Lowering
from assay.sql.scope import Scope, parts_of


def lower_all(scope: Scope, holder: exp.Expr) -> Scope:
    for node in holder.args.get("pivots") or ():
        rows = _pivot(scope, node) if isinstance(node, nodes.Pivot) else _unpivot(scope, node)
        scope = tables.labelled(Scope(scope.context, rows), node.args["label"])
    return scope


def _others(scope: Scope, used: list[Expression]) -> list[Expression]:
    names = {scope.split(parts)[1][0] for value in used for parts in shapes.references(value)}
    return [column.expression() for column in scope.columns() if column.name.lower() not in names]


def _pivot(scope: Scope, node: exp.Expr) -> Relation:
    lower = Lowering(scope)
    keys = [scope.column((name,)) for name in node.args["keys"]]
    values = [lower(value.unalias()) for value in node.expressions]
    plain = scope.context.resolver(build.aggregate(scope.rows, [], lower.many(node.expressions)))
    types = [field.dataType for field in plain]
    suffixes = [f"_{name}" for name in plain.names] if len(values) > 1 else [""]
    cells = []
    for choice in node.args["choices"]:
        bare = choice.unalias()
        wanted = bare.expressions if isinstance(bare, exp.Tuple) else [bare]
        if len(wanted) != len(keys):
            raise scope.context.wrong("Each value of PIVOT needs one part per column.", choice)
        test = build.all_of(map(partial(build.call, "<=>"), keys, lower.many(wanted)))
        name = choice.alias or _heading(wanted, lower)
        cells += [
            build.alias(cell(value, test, types, _is_aggregate), name + suffix)
            for value, suffix in zip(values, suffixes, strict=True)
        ]
    return build.aggregate(scope.rows, _others(scope, keys + values), cells)


def _heading(wanted: list[exp.Expr], lower: Lowering) -> str:
    texts = [
        "null" if lower(part).literal.HasField("null") else lower.text(part) for part in wanted
    ]
    return texts[0] if len(texts) == 1 else "{" + ", ".join(texts) + "}"


def _is_aggregate(part: Expression) -> bool:
    return shapes.function(part) in shapes.AGGREGATES


def _unpivot(scope: Scope, node: exp.Expr) -> Relation:
    values = Lowering(scope).many(node.args["choices"])
    columns = [value.alias.expr if value.HasField("alias") else value for value in values]
    if len(node.args["value"]) > 1 or not all(map(parts_of, columns)):
        hint = "Use stack(), or one UNPIVOT for each value column."
        raise scope.context.refusal("UNPIVOT of several columns at once", node, hint)
    others = _others(scope, values)
    made = build.above("unpivot", build.select(scope.rows, others + values))
    for field, given in ((made.unpivot.ids, others), (made.unpivot.values.values, values)):
        field.extend(build.column([*parts_of(item), *item.alias.name][-1]) for item in given)
    made.unpivot.variable_column_name = node.args["key"][0]
    made.unpivot.value_column_name = value = node.args["value"][0]
    if node.args["keep_nulls"]:
        return made
    return build.where(made, build.call("isNotNull", build.column(value)))
