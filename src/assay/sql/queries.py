"""Lowers whole queries: named queries, set operations and SELECTs."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from pyspark.sql.connect import proto
from sqlglot import exp

from assay.logical import tree
from assay.logical.functions import DRAWN
from assay.logical.long import limits
from assay.logical.long.limits import Size
from assay.logical.tree import Relation
from assay.sql import shapes, tables
from assay.sql.dialect import nodes
from assay.sql.scope import Context
from assay.sql.select import ENDINGS, lower_endings, lower_select

_STEPS_OF_A_VIEW = 2


def lower_query(node: exp.Expr, context: Context) -> Relation:
    if clause := node.args.get("with_"):
        context = _with_views(clause, context)
    if isinstance(node, exp.Select):
        return lower_select(node, context)
    if isinstance(node, exp.SetOperation):
        return lower_endings(node, _set_operation(node, context), context)
    if isinstance(node, exp.Subquery):
        context.only(node, f"this {ENDINGS}")
        return lower_endings(node, lower_query(node.this, context), context)
    raise context.refusal(f"{node.key.upper()} as a query", node)


def _set_operation(node: exp.Expr, context: Context) -> Relation:
    context.only(node, f"this expression distinct {ENDINGS}")
    made = Relation()
    made.set_op.left_input.CopyFrom(lower_query(node.this, context))
    made.set_op.right_input.CopyFrom(lower_query(node.expression, context))
    made.set_op.set_op_type = getattr(proto.SetOperation, f"SET_OP_TYPE_{node.key.upper()}")
    made.set_op.is_all = not node.args.get("distinct")
    return made


def _with_views(clause: exp.Expr, context: Context) -> Context:
    if clause.args.get("recursive"):
        raise context.refusal("WITH RECURSIVE", clause)
    context.only(clause, "expressions")
    _check_length(clause, context)
    for view in clause.expressions:
        context.only(view, "this alias")
        context = replace(context, views={**context.views, view.alias.lower(): _use(view, context)})
    return context


def _check_length(clause: exp.Expr, context: Context) -> None:
    """Each use of a named query is a copy of it, so a few lines can make millions of steps."""
    sizes: dict[str, Size] = {}

    def size_of(query: exp.Expr) -> Size:
        tables = (it.this.args.get("parts", ()) for it in query.find_all(nodes.Source))
        used = [sizes.get(".".join(parts).lower(), Size(0, 1)) for parts in tables]
        depths, counts = zip((0, 0), *used, strict=True)
        return Size(max(depths) + _STEPS_OF_A_VIEW, sum(counts) + _STEPS_OF_A_VIEW)

    for view in clause.expressions:
        sizes[view.alias.lower()] = size = size_of(view.this)
        limits.check_steps(size, context.place(view))


def _use(view: exp.Expr, context: Context) -> Callable[[], Relation]:
    """What lowers the named query afresh for each use."""
    uses = count()

    def lower() -> Relation:
        made = lower_query(view.this, context)
        if next(uses) and _is_random(made):
            what = f"Reading `{view.alias}` twice, when it holds random values,"
            raise context.refusal(what, view, "Store it in a table, so that both reads agree.")
        return tables.renamed(made, tuple(view.alias_column_names))

    return lower


def _is_random(relation: Relation) -> bool:
    values = (value for node in tree.walk(relation) for value in tree.expressions(node))
    return any(shapes.calls(value, DRAWN) for value in values)
