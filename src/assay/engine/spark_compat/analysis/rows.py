"""Steps that pick or arrange rows, and keep their columns."""

from collections.abc import Sequence
from dataclasses import replace

from assay.engine.spark_compat.analysis import (
    projections,
    references,
    row_order,
    shapes,
    subqueries,
)
from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Frame, Key, Order, stored_names
from assay.engine.spark_compat.analysis.name_scope import NameScope
from assay.engine.spark_compat.analysis.nodes import Node
from assay.errors import CodeError, UnknownColumnError
from assay.logical import build, tree
from assay.logical.functions import DRAWN, conjuncts, function_name, is_aggregate
from assay.logical.tree import Expression, Relation

_MAY_VARY = DRAWN | {"common_inline_user_defined_function"}


def where(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (frame,) = inputs
    scope = NameScope(frame, context, missing=True)
    output = scope.output(_over_groups(scope, body.filter.condition), named=False)
    if "subquery_expression" in output.kinds:
        parts = conjuncts(output.value)
        nested = [shapes.has(part, "subquery_expression") for part in parts]
        scope.node = scope.node.where(
            [it for it, has in zip(parts, nested, strict=True) if not has]
        )
        for part in (it for it, has in zip(parts, nested, strict=True) if has):
            subqueries.filter_by(scope, part)
        node = scope.node
    elif output.kinds & _MAY_VARY:
        node = _where_drawn(scope, conjuncts(projections.evaluated(scope, output)))
    else:
        condition = projections.evaluated(scope, output)
        node = scope.node.where([condition])
    made = scope.done(node)
    made.grouping = frame.grouping
    made.is_steady &= DRAWN.isdisjoint(output.kinds)
    return made


def _where_drawn(scope: NameScope, conditions: Sequence[Expression]) -> Node:
    """Sail would push a random condition down to where it is tested once for a whole file."""
    drawn = list(filter(shapes.is_drawn, conditions))
    scope.node = scope.node.where([it for it in conditions if not shapes.is_drawn(it)])
    columns = list(map(scope.add, drawn))
    return scope.node.where(columns)


def sort(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (frame,) = inputs
    scope = NameScope(frame, context, missing=True)
    for order in body.sort.order:
        if order.child.literal.HasField("integer"):
            if not 1 <= (at := order.child.literal.integer) <= len(frame.columns):
                raise CodeError(f"There is no column at position {at} to sort by.")
            order.child.CopyFrom(frame.columns[at - 1].value)
        else:
            value = projections.value_of(scope, _over_groups(scope, order.child))
            order.child.CopyFrom(scope.add(value) if shapes.has(value, "window") else value)
    made = scope.done(node := Node(body, [scope.node]))
    keys = [Key(scope.node, order) for order in body.sort.order]
    keys.append(row_order.arrival(scope.node, breaks_ties=True))
    made.order, made.grouping = Order(keys, frozenset(), body.sort.is_global, node), frame.grouping
    return made


def _over_groups(scope: NameScope, written: Expression) -> Expression:
    """A filter or a sort may use an aggregate of the step before, or repeat one of its keys."""
    if (grouping := scope.frame.grouping) is None:
        return written

    def is_lost(part: Expression) -> bool:
        names = (it.unresolved_attribute for it in shapes.walk(part) if shapes.name_in(it))
        return not all(references.find(it, scope.frame, scope.context) for it in names)

    def rule(part: Expression) -> Expression | None:
        is_total = is_aggregate(part) or function_name(part) in shapes.GROUPING
        if not is_total and (not function_name(part) and not part.HasField("cast")):
            return None
        if not is_total and not is_lost(part):
            return None
        try:
            value = grouping.scope.resolve(part)
        except UnknownColumnError:
            return None
        if not is_total and not grouping.is_key(value):
            return None
        return scope.named(scope.carried(grouping.above(value), grouping.node))

    return tree.substitute(written, rule)


def limit(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    """Also `offset` and `tail`."""
    scope = NameScope(inputs[0], context)
    if body.HasField("offset") and (order := row_order.for_picking(scope.frame)):
        # Sail would merge a later sort with the one below its own offset, and then miscount.
        keys = row_order.sort_keys(scope, order, stable=False)
        place = scope.add(build.over(build.call("row_number"), [], keys))
        made = scope.done(
            scope.node.where([build.call(">", place, build.long(body.offset.offset))])
        )
    else:
        made = scope.done(Node(body, [row_order.in_order(scope)]))
    made.is_steady = False
    return made


def deduplicate(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (frame,), given = inputs, body.deduplicate
    scope, keys = NameScope(frame, context), list(frame.columns)
    if not given.all_columns_as_keys:
        for name in given.column_names:
            if not frame.named(name):
                raise references.unknown(build.quote(name), frame)
        keys = list(dict.fromkeys(it for name in given.column_names for it in frame.named(name)))
    order = row_order.for_picking(frame, [it.identity for it in keys])
    if not keys:
        node = row_order.in_order(scope).limit(1)
    elif len(keys) == len(frame.columns):
        node = frame.node.distinct(stored_names(keys))
    elif order:
        number = row_order.position(scope, order, [it.value for it in keys])
        node = scope.node.where([build.call("==", number, build.literal(1))])
    else:
        given.column_names[:] = stored_names(keys)
        node = Node(body, [frame.node])
    return replace(
        scope.done(node), order=None, union=None, is_steady=len(keys) == len(frame.columns)
    )


def sample(body: Relation, inputs: Sequence[Frame], _: Analysis) -> Frame:
    return replace(inputs[0].above(Node(body, [inputs[0].node])), is_steady=False)


def repartition(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    scope = NameScope(inputs[0], context, missing=True)
    for key in tree.expressions(body):
        if key.HasField("direct_shuffle_partition_id"):
            scope.resolve(key.direct_shuffle_partition_id.child)
            return scope.done(scope.node)
        key.CopyFrom(scope.resolve(key.sort_order.child if key.HasField("sort_order") else key))
    return scope.done(Node(body, [scope.node]))


def unchanged(_: Relation, inputs: Sequence[Frame], __: Analysis) -> Frame:
    """A hint changes no answer."""
    return replace(inputs[0])


def delivered(frame: Frame, context: Analysis) -> Node:
    """The rows of a whole query, in their order and under their names."""
    if frame.order and frame.order.is_shown:
        scope = NameScope(frame, context)
        frame = scope.done(row_order.in_order(scope))
    return frame.as_named()
