"""Lowers a FROM clause: its items, the joins between them, and lateral views."""

from collections.abc import Iterable
from dataclasses import replace

from pyspark.sql.connect import proto
from sqlglot import exp

from assay.logical import build
from assay.logical.functions import GENERATORS
from assay.logical.tree import Expression, Relation
from assay.sql import pivots, readers, shapes, tables
from assay.sql.dialect import nodes
from assay.sql.expressions import Lowering
from assay.sql.extra_columns import widened
from assay.sql.scope import Context, FromColumn, Scope, folded, one_row

_KINDS = {
    ("", ""): "INNER",
    ("", "INNER"): "INNER",
    ("", "CROSS"): "CROSS",
    **{
        (side, kind): f"{side}_OUTER"
        for side in ("LEFT", "RIGHT", "FULL")
        for kind in ("", "OUTER")
    },
    **{(side, kind): f"LEFT_{kind}" for side in ("", "LEFT") for kind in ("SEMI", "ANTI")},
}


def lower_from(select: exp.Expr, context: Context) -> Scope:
    clause = select.args.get("from_")
    scope = _item(clause.this, context) if clause else Scope(context, one_row())
    scope = _joined(scope, select.args.get("joins") or ())
    for view in select.args.get("laterals") or ():
        scope = _generated(scope, view.this, view.args["outer"], view)
    return scope


def _item(source: exp.Expr, context: Context) -> Scope:
    scope = pivots.lower_all(_bare(source, context), source)
    return _joined(scope, source.args.get("joins") or ())


def _bare(source: exp.Expr, context: Context) -> Scope:
    lower = _item if isinstance(source.this, nodes.Source) else tables.lower_table
    return tables.with_suffixes(lower(source.this, context), source)


def _joined(scope: Scope, joins: Iterable[exp.Expr]) -> Scope:
    for join in joins:
        # Spark applies a PIVOT to all that stands before it, not to the last table alone.
        scope = pivots.lower_all(pivots.lower_all(_join(scope, join), join.this), join)
    return scope


def _join(left: Scope, node: exp.Expr) -> Scope:
    context, source = left.context, node.this
    context.only(node, "this on using side kind method pivots")
    how = _KINDS.get((node.text("side"), node.text("kind")))
    if how is None:
        raise context.refusal(f"{node.text('side')} {node.text('kind')} JOIN".strip(), node)
    if str(source.this.args.get("function")).lower() in GENERATORS:
        return _join_generator(left, node, how)
    lateral = source.args.get("lateral")
    right = _bare(source, replace(context, outer=left) if lateral else context)
    left, right = _told_apart(left, right)
    left, right = _with_label(left), _with_label(right)
    both = Scope(
        context,
        build.join(left.rows, right.rows, "inner", build.literal(True)),
        left.labels + right.labels,
        {**left.long_names, **right.long_names},
        lambda: left.all_columns + right.all_columns,
        left.mapped or right.mapped,
        left.keeps_star and right.keeps_star,
    )
    made = Relation()
    join = made.lateral_join if lateral else made.join
    join.left.CopyFrom(left.rows)
    join.right.CopyFrom(right.rows)
    keys, condition = _shared_columns(node, left, right), node.args.get("on")
    how = "INNER" if how == "CROSS" and (keys or condition) else how
    join.join_type = getattr(proto.Join, f"JOIN_TYPE_{how}")
    if keys and not (lateral or both.mapped or _names_a_side(node, keys)):
        made.join.using_columns.extend(keys)
        both = replace(both, listing=lambda: _merged(left, right, keys, how, node, stored=True))
    elif keys:
        pairs = [(_key(left, key, node).value, _key(right, key, node).value) for key in keys]
        join.join_condition.CopyFrom(build.all_of(build.call("==", *pair) for pair in pairs))
        listing = _merged(left, right, keys, how, node, stored=False)
        both = replace(both, listing=lambda: listing, mapped=True, keeps_star=False)
    elif how != "CROSS":
        join.join_condition.CopyFrom(Lowering(both)(condition or exp.true()))
    visible = left if how in ("LEFT_SEMI", "LEFT_ANTI") else both
    return replace(visible, relation=context.attach(context.placed(made, node)))


def _with_label(scope: Scope) -> Scope:
    return scope if scope.labels else tables.labelled(scope, scope.context.temporary())


def _shared_columns(node: exp.Expr, left: Scope, right: Scope) -> list[str]:
    if node.text("method") == "NATURAL":
        return [column.name for column in left.columns() if right.has(column.name)]
    return list(node.args.get("using") or ())


def _names_a_side(node: exp.Expr, keys: list[str]) -> bool:
    """Whether the query may ask for `t.key` or `t.*`, which Sail loses in a USING join."""
    wanted = set(folded(tuple(keys)))
    return any(
        part.args["parts"] if isinstance(part, nodes.Star) else wanted & {*folded(parts[1:])}
        for part in (node.find_ancestor(exp.Select) or node).find_all(nodes.Name, nodes.Star)
        if (parts := part.args["parts"]) and not isinstance(part.parent, nodes.Source)
    )


def _key(side: Scope, key: str, node: exp.Expr) -> FromColumn:
    found = side.matching("", key)
    if len(found) > 1:
        raise side.context.wrong(f"Column `{key}` in USING is ambiguous.", node, "Use ON.")
    if not found:
        raise side.unknown((key,), node)
    return found[0]


def _merged(
    left: Scope, right: Scope, keys: list[str], how: str, node: exp.Expr, *, stored: bool
) -> list[FromColumn]:
    """The columns of a USING join: each key once, then the rest. The engine merges if `stored`."""
    merged, sides = [], []
    for key in keys:
        one, other = _key(left, key, node), _key(right, key, node)
        either = build.call("coalesce", one.value, other.value)
        value = {"RIGHT_OUTER": other.value, "FULL_OUTER": either}.get(how, one.value)
        merged.append(FromColumn("", one.name, build.column(one.name) if stored else value))
        sides += [one, other]
    return merged + [
        replace(column, hidden=True) if column in sides else column
        for column in left.all_columns + right.all_columns
        if column not in sides or (column.label and not stored)
    ]


def _told_apart(left: Scope, right: Scope) -> tuple[Scope, Scope]:
    """Give `b.t` a label of its own when it is joined to `a.t`."""
    if len(right.labels) != 1 or right.labels[0] not in left.labels or len(right.long_names) < 2:
        return left, right
    longest = max(right.long_names, key=len)
    label = "_".join(longest)
    long_names = {name: label for name in right.long_names if len(name) > 1}
    return left, replace(tables.labelled(right, label), long_names=long_names)


def _join_generator(left: Scope, node: exp.Expr, how: str) -> Scope:
    condition = node.args.get("on")
    always = condition is None or Lowering(left)(condition) == build.literal(True)
    if not always or node.args.get("using") or how not in ("CROSS", "INNER"):
        hint = "Use LATERAL VIEW [OUTER], with the condition in WHERE."
        raise left.context.refusal("This join to a generator", node, hint)
    return _generated(left, node.this.this, False, node.this)


def _generated(scope: Scope, call: exp.Expr, outer: bool, naming: exp.Expr) -> Scope:
    context = scope.context
    value = readers.generator(call, scope) if isinstance(call, nodes.Call) else Expression()
    if shapes.function(value) not in GENERATORS:
        raise context.wrong("LATERAL VIEW needs a generator, such as explode.", call)
    if outer and shapes.function(value) in shapes.WITH_OUTER:
        value.unresolved_function.function_name += "_outer"
    return widened(scope, value, naming.args["columns"], naming.args["label"])
