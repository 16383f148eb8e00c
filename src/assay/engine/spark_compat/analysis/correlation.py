"""Turns a subquery that names columns of the query around it into one side of a join.

Its rows gain key columns, which say for which outer rows they hold. If one filter alone names the
outer columns, that filter moves into the join. Otherwise the subquery runs on the *domain*: the
distinct values that those columns have.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyspark.sql.connect import proto

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.analysis.compared import refusal
from assay.engine.spark_compat.analysis.context import Outer
from assay.engine.spark_compat.analysis.frames import Frame
from assay.engine.spark_compat.analysis.nodes import Node
from assay.logical import build, operators, tree
from assay.logical.driving_path import join_type
from assay.logical.functions import EQUALITIES, ROW_ID, conjuncts, function_name
from assay.logical.tree import Expression

_Join = proto.Join
_INNER = (_Join.JOIN_TYPE_INNER, _Join.JOIN_TYPE_CROSS)
_ONE_SIDED = (_Join.JOIN_TYPE_LEFT_SEMI, _Join.JOIN_TYPE_LEFT_ANTI)
_FOLLOW_THE_LEFT = (*_INNER, *_ONE_SIDED, _Join.JOIN_TYPE_LEFT_OUTER)
_BY_GROUP = operators.CORRELATES | {"aggregate", "deduplicate", "limit", "offset"}
_COUNTS = ("count", "count_if", "approx_count_distinct", "regr_count")
_LISTS = ("collect_list", "collect_set", "array_agg")


class Linked(NamedTuple):
    node: Node
    keys: list[str]
    conditions: list[Expression]
    """Over the keys and the outer columns."""


def linked(node: Node, outer: Outer, *, by_group: bool) -> Linked:
    """With `by_group`, an outer row matches at most one value of the keys."""
    naming = [it for it in node.walk() if _names_outer(it, outer)]
    if not naming:
        return Linked(node, [], [])
    if len(naming) == 1 and naming[0].kind == "filter":
        moved = _with_filter_moved(node, naming[0], outer, by_group)
        if moved:
            return moved
    return over_domain(node, outer)


def over_domain(node: Node, outer: Outer) -> Linked:
    context, keys = outer.context, list(outer.references)
    source = _steady_source(outer)
    values = [
        build.alias((source.identified(column.identity) or column).value, name)
        for name, column in outer.references.items()
    ]
    domain = source.node.select(values).distinct(keys)
    varying: set[Node] = set()
    for part in node.walk():
        if _names_outer(part, outer) or varying.intersection(part.inputs):
            varying.add(part)
    made = _Keyed(keys, varying, lambda it: it.join(domain, "cross"), domain, context.fresh)(node)
    conditions = [
        build.call("<=>", build.column(name), column.value)
        for name, column in outer.references.items()
    ]
    return Linked(made, keys, conditions)


def outside(value: Expression, outer: Outer) -> Expression:
    """The expression as the query around the subquery would write it."""
    return shapes.with_values(value, {name: it.value for name, it in outer.references.items()})


def with_no_rows(aggregate: Node) -> dict[str, Expression]:
    """The columns that are not NULL if a group is absent, as they are to be read after a join."""
    made = {}
    for output in aggregate.body.aggregate.aggregate_expressions:
        name, function = output.alias.name[0], function_name(output.alias.expr)
        if function in (*_COUNTS, *_LISTS):
            empty = build.long(0) if function in _COUNTS else build.call("array")
            made[name] = build.call("coalesce", build.column(name), empty)
    return made


def is_total(node: Node) -> bool:
    """Whether it is an aggregate that gives one row, even of none."""
    return node.kind == "aggregate" and not node.body.aggregate.grouping_expressions


def _names_outer(node: Node, outer: Outer) -> bool:
    return bool(outer.references) and not shapes.names_in(node.body).isdisjoint(outer.references)


def _steady_source(outer: Outer) -> Frame:
    """The domain is read apart from the outer rows, so it must not be a sample of other rows."""
    chosen, level = outer.frame, outer.frame
    wanted = [column.identity for column in outer.references.values()]
    while level.below and all(map(level.below.identified, wanted)):
        chosen = chosen if level.is_steady else level.below
        level = level.below
    if any(node.kind == "sample" or shapes.is_random(node.body) for node in chosen.node.walk()):
        raise refusal(
            "A subquery that compares with an outer column by more than `=`, above random values,",
            "Store the random values in a table first.",
        )
    return chosen


def _with_filter_moved(top: Node, node: Node, outer: Outer, by_group: bool) -> Linked | None:
    path = top.path_to(node)
    if not all(map(_lets_keys_through, path, [*path[1:], node])):
        return None
    by_group = by_group or any(
        it.kind not in operators.CORRELATES or shapes.has(it.body, "window") for it in path
    )
    keys: dict[str, Expression] = {}

    def key_for(part: Expression) -> Expression | None:
        names = shapes.names_in(part)
        if not names or not names.isdisjoint(outer.references):
            return None
        keys[name := outer.context.fresh()] = tree.copy(part)
        return build.column(name)

    kept, moved = [], []
    for condition in conjuncts(node.body.filter.condition):
        if shapes.names_in(condition).isdisjoint(outer.references):
            kept.append(condition)
        elif shapes.has(condition, "lambda_function") or (
            by_group and not _picks_one_group(condition, node.inputs[0], outer)
        ):
            return None
        else:
            moved.append(outside(tree.substitute(condition, key_for), outer))
    start = node.inputs[0].where(kept).with_columns(keys)
    made = _Keyed(list(keys), set(path), lambda _: start, None, outer.context.fresh, node)(top)
    return Linked(made, list(keys), moved)


def _lets_keys_through(node: Node, below: Node) -> bool:
    if node.kind == "join":
        is_left = below is node.inputs[0]
        return node.body.join.join_type in (_FOLLOW_THE_LEFT if is_left else _INNER)
    return node.kind in _BY_GROUP and not is_total(node)


def _picks_one_group(condition: Expression, rows: Node, outer: Outer) -> bool:
    """A cast could make several inner values equal to one outer value."""
    if shapes.names_in(condition) <= outer.references.keys():
        return True
    if function_name(condition) not in EQUALITIES:
        return False
    inner, other = sorted(
        tree.expressions(condition), key=lambda it: bool(shapes.names_in(it) & {*outer.references})
    )
    if shapes.names_in(inner) & {*outer.references} or shapes.names_in(other) - {*outer.references}:
        return False
    context = outer.context
    one, two = (
        context.type_of(rows, inner),
        context.type_of(outer.frame.node, outside(other, outer)),
    )
    return t.same(one, two) or (t.is_integral(one) and t.is_integral(two))


class _Keyed(NamedTuple):
    """Gives a node's rows for each value of the keys, which become its last columns."""

    keys: list[str]
    varying: set[Node]
    start: Callable[[Node], Node]
    """Does so for a node that is not among those that vary."""
    domain: Node | None
    fresh: Callable[[], str]
    moved: Node | None = None

    def __call__(self, node: Node) -> Node:
        if node not in self.varying:
            return self.start(node)
        if node.kind == "join":
            return self._join(node)
        if node.kind == "set_op":
            return Node(node.body, [self(side) for side in node.inputs])
        if node.kind in ("limit", "offset"):
            return self._ranked(node)
        if node.kind not in _BY_GROUP:
            raise refusal(f"`{node.kind}` in a subquery that names an outer column")
        body = tree.substitute(node.passing(self.keys), self._partitioned)
        if node.kind == "aggregate":
            body.aggregate.grouping_expressions.extend(self._columns)
        elif node.kind == "deduplicate":
            body.deduplicate.column_names.extend(self.keys)
        made = Node(body, [self(node.inputs[0])])
        if self.domain and is_total(node):
            made = self._matched(self.domain, made, "left_outer", [])
            return made.with_columns(with_no_rows(node))
        return made

    @property
    def _columns(self) -> list[Expression]:
        return list(map(build.column, self.keys))

    def _partitioned(self, part: Expression) -> None:
        if part.HasField("window"):
            part.window.partition_spec.extend(self._columns)

    def _join(self, node: Node) -> Node:
        (left, right), join = node.inputs, node.body.join
        varies = [side in self.varying or side is self.moved for side in node.inputs]
        if join.join_type in _FOLLOW_THE_LEFT and not varies[1]:
            return Node(node.body, [self(left), right])
        if join.join_type in (*_INNER, _Join.JOIN_TYPE_RIGHT_OUTER) and not varies[0]:
            return Node(node.body, [left, self(right)])
        if join.join_type not in _FOLLOW_THE_LEFT:
            raise refusal("A right or full join in a subquery that names an outer column")
        own = [join.join_condition] if join.HasField("join_condition") else []
        return self._matched(self(left), self(right), join_type(node.body), own)

    def _matched(self, left: Node, right: Node, how: str, own: Sequence[Expression]) -> Node:
        theirs = {self.fresh(): key for key in self._columns}
        same = [build.call("<=>", key, build.column(name)) for name, key in theirs.items()]
        made = left.join(right.with_columns(theirs).drop(self.keys), how, [*same, *own])
        return made.drop(list(theirs))

    def _ranked(self, node: Node) -> Node:
        skipped, source = 0, node.inputs[0]
        if node.kind == "offset":
            skipped = node.body.offset.offset
        elif source.kind == "offset":
            skipped, source = source.body.offset.offset, source.inputs[0]
        order = [build.ordered(build.call(ROW_ID))]
        if source.kind == "sort":
            order, source = list(source.body.sort.order), source.inputs[0]
        elif any(it.kind == "sort" for it in source.walk()):
            raise refusal("This LIMIT in a subquery that names an outer column")
        rank = build.column(name := self.fresh())
        rows = self(source).with_columns(
            {name: build.over(build.call("row_number"), self._columns, order)}
        )
        within = [build.call(">", rank, build.long(skipped))]
        if node.kind == "limit":
            within.append(build.call("<=", rank, build.long(skipped + node.body.limit.limit)))
        return rows.where(within).drop([name])
