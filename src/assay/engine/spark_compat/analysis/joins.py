"""Joins, by a condition alone, of sides that share no name."""

from collections.abc import Sequence
from dataclasses import replace

from assay.engine.spark_compat.analysis import (
    correlation,
    projections,
    references,
    row_order,
    shapes,
    subqueries,
)
from assay.engine.spark_compat.analysis.compared import refusal
from assay.engine.spark_compat.analysis.context import Analysis, Outer
from assay.engine.spark_compat.analysis.frames import Attribute, Frame, stored_names
from assay.engine.spark_compat.analysis.name_scope import NameScope, Output
from assay.engine.spark_compat.analysis.nodes import Node
from assay.errors import UnknownColumnError
from assay.logical import build, tree
from assay.logical.driving_path import join_type
from assay.logical.functions import EQUALITIES, conjuncts, function_name
from assay.logical.names import split_name
from assay.logical.operators import ONE_SIDED
from assay.logical.tree import Expression, Relation


def join(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    left, right = inputs[0], _apart(inputs[1], inputs[0], context)
    how = join_type(body)
    if body.join.using_columns:
        return _using(left, right, how, body.join.using_columns, context)
    written = [body.join.join_condition] if body.join.HasField("join_condition") else []
    return _on(left, right, how, written, context)


def lateral_join(body: Relation, left: Frame, written: Relation, context: Analysis) -> Frame:
    """`written` is the right side, which may name the columns of the left."""
    outer, how = Outer(left, context), join_type(body)
    given = body.lateral_join
    condition = [given.join_condition] if given.HasField("join_condition") else []
    if written.HasField("unresolved_table_valued_function") and not condition:
        how = "inner"  # Spark runs the generator as it is, whatever the kind of join
    right = _apart(context.analyze(written, replace(context, outer=outer)), left, context)
    made = None if how == "left_outer" else _for_each_row(left, right, outer)
    if how != "left_outer" or not condition:
        made = made or subqueries.lateral_total(left, right, outer)
    if made:
        scope = NameScope(made, context)
        tests = [projections.value_of(scope, it) for it in condition]
        scope.is_steady &= made.is_steady
        return scope.done(scope.node.where(tests))
    link = correlation.linked(right.node, outer, by_group=False)
    made = _on(left, replace(right, node=link.node), how, condition, context, link.conditions)
    made.node, made.is_steady = made.node.drop(link.keys), False
    return made


def _for_each_row(left: Frame, right: Frame, outer: Outer) -> Frame | None:
    """A right side that only computes, or generates, from the left's columns needs no join."""
    start, *steps = right.node.walk()
    if (start.body.range.start, start.body.range.end, start.body.range.step) != (0, 1, 1):
        return None
    if any(it.kind not in ("project", "drop") or shapes.has(it.body, "window") for it in steps):
        return None
    own = {column: outer.context.fresh() for column in left.columns}
    named = {name: build.column(own[column]) for name, column in outer.references.items()}
    kept = [build.alias(column.value, name) for column, name in own.items()]
    node = left.node.select([*kept, build.alias(build.long(0), "id")])
    for one in steps:
        node = Node(shapes.with_values(one.passing(list(own.values())), named), [node])
    back = [build.alias(build.column(name), column.stored) for column, name in own.items()]
    node = node.select([*back, *stored_names(right.columns)])
    return Frame(node, [*left.columns, *right.columns])


def _apart(right: Frame, left: Frame, context: Analysis) -> Frame:
    taken = {it.stored.lower() for it in left.columns}
    if not any(it.stored.lower() in taken for it in right.columns):
        return right
    columns = [it._replace(stored=context.stored(it.stored, taken)) for it in right.columns]
    pairs = zip(right.columns, columns, strict=True)
    listed = [old.value if old == new else build.alias(old.value, new.stored) for old, new in pairs]
    return right.above(right.node.select(listed), columns)


def _on(
    left: Frame,
    right: Frame,
    how: str,
    written: Sequence[Expression],
    context: Analysis,
    linking: Sequence[Expression] = (),
) -> Frame:
    both = Frame(
        left.node.join(right.node, "cross"),
        [*left.columns, *right.columns],
        hidden=[*left.hidden, *right.hidden],
        stand_ins={**left.stand_ins, **right.stand_ins},
    )
    scope, sides = NameScope(both, context), [NameScope(left, context), NameScope(right, context)]
    tests = list(linking)
    later: list[Expression] = []
    for condition in written:
        condition = tree.substitute(condition, lambda it: _self_joined(it, scope, left, right))
        parts = conjuncts(condition) if how in ("inner", "cross") else []
        is_drawn = any(map(shapes.is_drawn, parts))
        if not is_drawn and not shapes.has(condition, "subquery_expression"):
            tests.append(scope.resolve(condition))
        elif how in ("inner", "cross"):
            for part in conjuncts(scope.resolve(condition)):
                is_later = shapes.has(part, "subquery_expression") or shapes.is_drawn(part)
                (later if is_later else tests).append(part)
        else:
            tests.append(scope.resolve(_with_subqueries_below(condition, scope, sides)))
    made = sides[0].node.join(sides[1].node, how, tests)
    if scope.node is not both.node:
        raise refusal("A lambda in a join's condition whose variable is named as a column")
    both.node.body, both.node.inputs = made.body, made.inputs
    scope.extras += sides[0].extras + sides[1].extras
    for part in later:
        if shapes.has(part, "subquery_expression"):
            subqueries.filter_by(scope, part)
        else:
            column = scope.add(part)
            scope.node = scope.node.where([column])
    node = scope.node.drop(scope.extras)
    order = None if context.outer else row_order.through_join(left, how)
    if how in ONE_SIDED:
        return replace(left.above(node), order=order)
    return replace(both, node=node, order=order)


def _self_joined(
    part: Expression, scope: NameScope, left: Frame, right: Frame
) -> Expression | None:
    """Spark reads `a.x == b.x` as left against right, even if both sides stem from `a`."""
    names = [it.unresolved_attribute for it in part.unresolved_function.arguments]
    if function_name(part) not in EQUALITIES or len(names) != 2:
        return None
    written = {it.unparsed_identifier.lower() for it in names}
    if len(written) > 1 or not all(it.HasField("plan_id") for it in names):
        return None
    for one, other in (names, names[::-1]):
        first = references.find(one, left, scope.context)
        second = first and references.find(other, right, scope.context)
        values = [it.column.value for it in (first, second) if it and not it.origin]
        if len(values) == 2 and first and first.used == len(split_name(one.unparsed_identifier)):
            return build.call(function_name(part), *map(scope.named, values))
    return None


def _with_subqueries_below(
    condition: Expression, scope: NameScope, sides: list[NameScope]
) -> Expression:
    """In an outer join, each subquery is computed on the one side that it depends on."""

    def rule(part: Expression) -> Expression | None:
        test = tree.expressions(part)[0] if function_name(part) in ("not", "!") else part
        if not test.HasField("subquery_expression"):
            return None
        for side in sides:
            try:
                return scope.named(side.add(projections.value_of(side, part)))
            except UnknownColumnError:
                continue
        raise refusal("A subquery in an outer join's condition that names both sides")

    return tree.substitute(condition, rule)


def _using(left: Frame, right: Frame, how: str, names: Sequence[str], context: Analysis) -> Frame:
    """Each key comes once, and first. Those of the sides can still be named with their side."""
    pairs = [(_key(left, name), _key(right, name)) for name in names]
    equal = [build.call("==", one.value, other.value) for one, other in pairs]
    node = left.node.join(right.node, how, equal)
    keys, hidden = [], list(left.hidden)
    for one, other in pairs:
        if how == "full_outer":
            keys.append(Output(build.call("coalesce", one.value, other.value), [one.name]))
            hidden += [(one, node), (other, node)]
        else:
            shown, unseen = (other, one) if how == "right_outer" else (one, other)
            keys.append(Output(shown.value, [shown.name], shown))
            hidden += [] if how in ONE_SIDED else [(unseen, node)]
    columns = [*left.columns, *([] if how in ONE_SIDED else right.columns)]
    hidden += [] if how in ONE_SIDED else right.hidden
    both = Frame(node, columns, hidden=hidden, stand_ins={**left.stand_ins, **right.stand_ins})
    both.order = None if context.outer else row_order.through_join(left, how)
    rest = [it for it in columns if not any(it in pair for pair in pairs)]
    outputs = [*keys, *(Output(it.value, [it.name], it) for it in rest)]
    return projections.projected(NameScope(both, context), outputs)


def _key(side: Frame, name: str) -> Attribute:
    if not side.named(name):
        raise references.unknown(build.quote(name), side)
    return side.named(name)[0]
