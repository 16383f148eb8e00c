"""Where Spark's answer follows from the order of the rows, says that order in the plan.

Sail keeps a sort's order only on small input: it deals batches out to its threads at any step.
"""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import LongType

from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.analysis.frames import Frame, Key, Order
from assay.engine.spark_compat.analysis.name_scope import NameScope
from assay.engine.spark_compat.analysis.nodes import INPUT, Node
from assay.logical import build, operators, tree
from assay.logical.functions import ROW_ID, function_name
from assay.logical.tree import Expression

_SEQUENCE = "distributed_sequence_id"
NUMBERS_ROWS = frozenset({ROW_ID, _SEQUENCE})
_PICKS = {"first": "min_by", "first_value": "min_by", "any_value": "min_by"}
_PICKS |= {"last": "max_by", "last_value": "max_by"}
_LISTS = ("collect_list", "array_agg")
_JOINS_TEXT = ("listagg", "string_agg")
_COUNT_ROWS = ("row_number", "lag", "lead", "ntile")
_Frame = Expression.Window.WindowFrame


def arrival(origin: Node, *, breaks_ties: bool = False) -> Key:
    return Key(origin, build.ordered(build.call(ROW_ID)), breaks_ties)


def order_among(frame: Frame, identities: Sequence[int] = ()) -> Order | None:
    """The order of the rows that agree in these columns."""
    return frame.order if frame.order and frame.order.within <= set(identities) else None


def for_picking(frame: Frame, identities: Sequence[int] = ()) -> Order | None:
    """A union's order counts too, so that `new.union(old).dropDuplicates(keys)` keeps the new."""
    return order_among(frame, identities) or frame.union


def through_join(left: Frame, how: str) -> Order | None:
    """Spark streams the left rows past a right side that it broadcasts."""
    if left.order is None or how in ("right_outer", "full_outer"):
        return None
    return replace(left.order, is_shown=False)


def sort_keys(scope: NameScope, order: Order, *, stable: bool = True) -> list[Expression.SortOrder]:
    """For a step that sorts by itself. Unless a limit needs it, the first sort is then left out."""
    if (sort := order.sort) and sort.kind == "sort":
        between = {node.kind for node in scope.node.path_to(sort)}
        if between.isdisjoint(operators.BY_POSITION):
            sort.body = build.where(INPUT, build.literal(True))
    made = []
    for key in order.keys:
        if stable or not key.breaks_ties:
            made.append(Expression.SortOrder())
            made[-1].CopyFrom(key.order)
            made[-1].child.CopyFrom(scope.carried(key.order.child, key.origin))
    return made


def in_order(scope: NameScope) -> Node:
    """The scope's input, sorted again unless it has just been."""
    order = for_picking(scope.frame)
    if order is None or _is_sorted(scope.node):
        return scope.node
    return scope.node.sort(sort_keys(scope, order, stable=False))


def for_python(scope: NameScope) -> Node:
    """Sail leaves out a sort below a Python function, unless a window needs it."""
    if (order := order_among(scope.frame)) is None:
        return scope.node
    is_numbered = build.call(">", position(scope, order), build.literal(0))
    return scope.node.where([is_numbered])


def _is_sorted(node: Node) -> bool:
    while node.kind in ("limit", "offset", "drop"):
        (node,) = node.inputs
    return bool(node.body.sort.is_global)


def position(scope: NameScope, order: Order, partition: Sequence[Expression] = ()) -> Expression:
    """A column that numbers the rows from 1."""
    return scope.add(build.over(build.call("row_number"), partition, sort_keys(scope, order)))


def with_order(scope: NameScope, value: Expression) -> Expression:
    """Row ids follow the order, and so do the rows that a window's own order leaves tied."""

    def rule(part: Expression) -> Expression | None:
        name = function_name(part)
        order = order_among(scope.frame)
        if name == _SEQUENCE or (name == ROW_ID and order):
            number = position(scope, order or Order([arrival(scope.node)]))
            return build.call("-", build.cast(number, LongType()), build.long(1))
        if part.HasField("window"):
            _break_ties(scope, part.window)
        return None

    return tree.substitute(value, rule)


def _break_ties(scope: NameScope, window: Expression.Window) -> None:
    order = order_among(scope.frame, _identities(scope.frame, window.partition_spec))
    name, frame = function_name(window.window_function), window.frame_spec
    if order is None:
        return
    if not window.order_spec and not window.HasField("frame_spec"):
        if name not in (*_PICKS, *_LISTS, *_JOINS_TEXT, "nth_value"):
            return
        frame.frame_type = _Frame.FRAME_TYPE_ROW
        frame.lower.unbounded = frame.upper.unbounded = True
    if name in _COUNT_ROWS or frame.frame_type == _Frame.FRAME_TYPE_ROW:
        window.order_spec.extend(sort_keys(scope, order))


def after_windows(scope: NameScope, values: Sequence[Expression]) -> Order | None:
    """Spark sorts the rows for each window in turn, and leaves them so."""
    parts = (part for value in values for part in shapes.walk(value))
    windows = [part.window for part in parts if part.window.order_spec]
    if not windows:
        return scope.frame.order
    last = windows[-1]
    within = _identities(scope.frame, last.partition_spec)
    if len(within) < len(last.partition_spec):
        return None
    before = order_among(scope.frame, within)
    keys = [Key(scope.node, it) for it in last.order_spec] + list(before.keys if before else ())
    return Order(keys, frozenset(within), is_shown=bool(before and before.is_shown and not within))


def after_generator(order: Order | None, generated: Node) -> Order | None:
    return order and replace(order, keys=[*order.keys, arrival(generated)])


def _identities(frame: Frame, values: Sequence[Expression]) -> list[int]:
    names = set(map(shapes.name_in, values))
    return [column.identity for column in frame.columns if column.stored in names]


def follows_order(call: Expression) -> bool:
    name = function_name(call)
    return name in (*_PICKS, *_LISTS, *_JOINS_TEXT) and not call.unresolved_function.is_distinct


def by_position(call: Expression, number: Expression) -> Expression:
    """The same aggregate, over rows that come in any order but are numbered."""
    name, (value, *rest) = function_name(call), tree.expressions(call)
    if name in _PICKS:
        if rest and rest[0].literal.boolean:
            number = build.call("when", shapes.is_not_null(value), number)
        return build.call(_PICKS[name], value, number)
    pair = build.struct([("at", number), ("value", value)])
    pairs = build.call("collect_list", build.call("when", shapes.is_not_null(value), pair))
    listed = shapes.transform(build.call("sort_array", pairs), lambda it: build.field(it, "value"))
    if name in _LISTS:
        return listed
    separator = build.call("coalesce", *rest, build.literal(""))
    any_value = build.call(">", build.call("count", value), build.literal(0))
    return build.call("when", any_value, build.call("array_join", listed, separator))
