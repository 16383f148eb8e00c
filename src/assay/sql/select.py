"""Lowers a SELECT to filter, aggregate, filter, project, filter, deduplicate, sort and limit."""

from dataclasses import replace

from sqlglot import exp

from assay.logical import build, tree
from assay.logical.tree import Expression, Relation
from assay.sql import joins, shapes, windows
from assay.sql import outputs as listed
from assay.sql.dialect import nodes
from assay.sql.expressions import Lowering
from assay.sql.group_by import GroupBy
from assay.sql.outputs import Selected
from assay.sql.projection import Projection
from assay.sql.scope import Context, Scope, folded, parts_of

ENDINGS = "with_ order sort cluster distribute limit offset"
_CLAUSES = "expressions distinct from_ joins laterals where group having qualify windows"

Keys = list[tuple[exp.Expr, Expression]]


def lower_select(node: exp.Expr, context: Context) -> Relation:
    context.only(node, f"{_CLAUSES} {ENDINGS}")
    named = {window.name.lower(): window for window in node.args.get("windows") or ()}
    context = replace(context, windows=named)
    if not node.expressions or (not node.args.get("from_") and _has_star(node)):
        raise context.wrong("SELECT needs columns, and `*` needs a FROM.", node)
    scope = joins.lower_from(node, context)
    outputs, scope = listed.lower_list(node, scope)
    rows = scope.rows
    if where := node.args.get("where"):
        rows = _where(rows, Lowering(scope)(where.this), context)
    qualify = [
        listed.inline(Lowering(scope)(clause.this), outputs, scope.has)
        for clause in filter(None, [node.args.get("qualify")])
    ]
    keys = _sort_keys(node, outputs, scope)
    values = [output.value for output in outputs] + qualify
    if node.args.get("group") or node.args.get("having") or any(map(shapes.has_aggregate, values)):
        grouping = GroupBy(replace(scope, relation=rows), listed.expanded(outputs, scope))
        if group := node.args.get("group"):
            grouping.read(group)
        outputs = grouping.named_outputs(scope.rows if _is_lateral(node) else None)
        qualify = [grouping.above(condition) for condition in qualify]
        keys = [(key, grouping.above(value)) for key, value in keys]
        rows = _having(node, grouping)
    return _finish(node, Projection(scope, outputs), rows, qualify, keys)


def lower_endings(node: exp.Expr, rows: Relation, context: Context) -> Relation:
    """ORDER BY and LIMIT after a set operation or parentheses."""
    keys = _sort_keys(node, [Selected(build.star())], Scope(context, rows))
    return _limited(node, _sorted(rows, keys, context), context)


def _is_lateral(node: exp.Expr) -> bool:
    source = node.find_ancestor(nodes.Source, nodes.Nested)
    return bool(source and source.args.get("lateral"))


def _has_star(node: exp.Expr) -> bool:
    return any(isinstance(item, nodes.Star) for item in node.expressions)


def _where(rows: Relation, condition: Expression, context: Context) -> Relation:
    return context.attach(build.where(rows, condition))


def _having(node: exp.Expr, grouping: GroupBy) -> Relation:
    if not (clause := node.args.get("having")):
        return grouping.relation()
    scope = grouping.scope
    condition = _unalias(Lowering(scope)(clause.this), grouping.outputs, scope, grouping)
    condition = grouping.above(condition)
    return _where(grouping.relation(), condition, scope.context)


def _unalias(
    value: Expression, outputs: list[Selected], scope: Scope, grouping: GroupBy | None = None
) -> Expression:
    """In HAVING and ORDER BY an alias hides a column, but not inside an aggregate."""

    def rule(part: Expression) -> Expression | None:
        if shapes.function(part) in shapes.AGGREGATES:
            return listed.inline(part, outputs, scope.has)
        if scope.split(parts_of(part))[0]:
            return None
        return listed.aliased(part, outputs, lambda name: bool(grouping and grouping.is_key(name)))

    return tree.substitute(value, rule)


def _sort_keys(node: exp.Expr, outputs: list[Selected], scope: Scope) -> Keys:
    # A full sort is one of the orders that SORT BY and CLUSTER BY allow.
    clause = node.args.get("order") or node.args.get("sort") or node.args.get("cluster")
    if not clause:
        return []
    scope.context.only(clause, "expressions")
    keys = []
    for key in clause.expressions:
        written = key.this if isinstance(key, exp.Ordered) else key
        if folded(written.args.get("parts", ())) == ("all",) and not scope.has("all"):
            keys += [(key, output.value) for output in listed.expanded(outputs, scope)]
        elif value := listed.by_alias(written, outputs) or listed.at_position(
            written, outputs, scope
        ):
            keys.append((key, value))
        else:
            keys.append((key, _unalias(Lowering(scope)(written), outputs, scope)))
    return keys


def _finish(
    node: exp.Expr, projection: Projection, rows: Relation, qualify: list[Expression], keys: Keys
) -> Relation:
    context = projection.scope.context
    keys = [(key, projection.above(value)) for key, value in keys]
    for_sort = list(projection.extras)
    qualify = [projection.above(condition) for condition in qualify]
    columns = [output.expression() for output in projection.outputs + projection.extras]
    rows = context.attach(context.placed(build.select(rows, columns), node))
    for condition in qualify:
        rows = build.where(rows, condition)
    rows = build.drop(rows, [extra.name for extra in projection.extras[len(for_sort) :]])
    if (distinct := node.args.get("distinct")) and not _only_tested(node):
        context.only(distinct, "")
        if not all(map(projection.selects, for_sort)):
            raise context.wrong("SELECT DISTINCT can only be ordered by what it selects.", node)
        rows = _distinct(node, rows, context, is_sorted=bool(keys))
    rows = _limited(node, _sorted(rows, keys, context), context)
    return build.drop(rows, [extra.name for extra in for_sort])


def _distinct(node: exp.Expr, rows: Relation, context: Context, *, is_sorted: bool) -> Relation:
    """Spark cannot correlate a scalar subquery through a deduplicate node, but through groups."""
    if (
        isinstance(node.parent, nodes.Nested)
        and node.parent.args["use"] == "SCALAR"
        and not is_sorted
    ):
        name = context.temporary()
        return build.aggregate(build.renamed(rows, [name]), [name])
    return build.distinct(rows)


def _only_tested(node: exp.Expr) -> bool:
    """Whether IN or EXISTS reads the rows, so that repeats do not matter. Spark cannot correlate
    a subquery through a deduplicate node."""
    use = node.parent.args["use"] if isinstance(node.parent, nodes.Nested) else "SCALAR"
    return use != "SCALAR" and not node.args.get("limit") and not node.args.get("offset")


def _sorted(rows: Relation, keys: Keys, context: Context) -> Relation:
    # The engines would take a number for a position.
    order = [windows.sort_order(key, value) for key, value in keys if not value.HasField("literal")]
    return context.attach(build.sort(rows, order)) if order else rows


def _limited(node: exp.Expr, rows: Relation, context: Context) -> Relation:
    for kind in ("offset", "limit"):
        clause = node.args.get(kind)
        if not clause or isinstance(clause.expression, exp.Var):  # LIMIT ALL
            continue
        context.only(clause, "expression")
        number = Lowering(Scope(context)).text(clause.expression)
        if not number.isdecimal() or int(number) >= 2**31:
            raise context.wrong(f"{kind.upper()} takes a whole number from 0 up.", clause)
        rows = build.above(kind, rows)
        setattr(tree.body(rows), kind, int(number))
    return rows
