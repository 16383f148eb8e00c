"""The plan that is being built. Unlike messages, its nodes can be wrapped without a copy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql.connect import proto

from assay.logical import build, tree
from assay.logical.tree import Expression, Relation

INPUT = Relation(unknown=proto.Unknown())
"""Stands where a node's input goes."""


@dataclass(eq=False)
class Node:
    body: Relation
    inputs: Sequence["Node"] = ()
    columns: Sequence[str] = ()
    """What a DISTINCT compares. It must list them once another column passes through it."""

    @property
    def kind(self) -> str:
        return tree.kind(self.body)

    def select(self, values: Iterable[Expression | str]) -> "Node":
        return Node(build.select(INPUT, values), [self])

    def with_columns(self, values: Mapping[str, Expression]) -> "Node":
        return Node(build.with_columns(INPUT, values), [self]) if values else self

    def drop(self, names: Sequence[str]) -> "Node":
        return Node(build.drop(INPUT, names), [self]) if names else self

    def where(self, conditions: Sequence[Expression]) -> "Node":
        return Node(build.where(INPUT, all_of(conditions)), [self]) if conditions else self

    def aggregate(self, keys: Sequence[str], values: Mapping[str, Expression]) -> "Node":
        named = [build.alias(value, name) for name, value in values.items()]
        return Node(build.aggregate(INPUT, keys, named), [self])

    def distinct(self, names: Sequence[str]) -> "Node":
        made = build.above("deduplicate", INPUT)
        made.deduplicate.all_columns_as_keys = True
        return Node(made, [self], names)

    def sort(self, order: Iterable[Expression.SortOrder]) -> "Node":
        made = build.above("sort", INPUT)
        made.sort.order.extend(order)
        made.sort.is_global = True
        return Node(made, [self])

    def limit(self, rows: int) -> "Node":
        return Node(build.limit(INPUT, rows), [self])

    def join(self, other: "Node", how: str, conditions: Sequence[Expression] = ()) -> "Node":
        made = build.join(INPUT, INPUT, how, all_of(conditions))
        if how in ("inner", "cross"):
            made.join.join_type = made.join.JOIN_TYPE_INNER
            if not conditions:
                made.join.join_type = made.join.JOIN_TYPE_CROSS
                made.join.ClearField("join_condition")
        return Node(made, [self, other])

    def walk(self) -> Iterator["Node"]:
        """Each node once, inputs first."""
        seen, pending = {self}, [(self, iter(self.inputs))]
        while pending:
            below = next((it for it in pending[-1][1] if it not in seen), None)
            if below is None:
                yield pending.pop()[0]
            else:
                seen.add(below)
                pending.append((below, iter(below.inputs)))

    def path_to(self, target: "Node") -> list["Node"]:
        """The nodes from this one down to just above the target."""
        above: dict[Node, Node | None] = {}
        pending: list[tuple[Node, Node | None]] = [(self, None)]
        while target not in above:
            node, parent = pending.pop()
            if node not in above:
                above[node] = parent
                pending += [(it, node) for it in reversed(node.inputs)]
        path, step = [], above[target]
        while step is not None:
            path.append(step)
            step = above[step]
        return path[::-1]

    def passing(self, names: Sequence[str]) -> Relation:
        """The body, changed so that it also gives these columns of its input."""
        made = tree.copy(self.body)
        if self.kind == "project" and not any(map(_is_star, made.project.expressions)):
            made.project.expressions.extend(map(build.column, names))
        elif made.deduplicate.all_columns_as_keys:
            made.deduplicate.ClearField("all_columns_as_keys")
            made.deduplicate.column_names.extend(self.columns)
        return made

    def relation(self) -> Relation:
        made = Relation()
        pending = [(self, made)]
        while pending:
            node, slot = pending.pop()
            slot.CopyFrom(node.body)
            if node.inputs:
                pending += zip(node.inputs, tree.inputs(slot), strict=True)
        return made


def carry(name: str, value: Expression, origin: Node, top: Node) -> None:
    """Computes a column over the rows of `origin`, and has all nodes up to `top` pass it on."""
    for node in top.path_to(origin):
        node.body = node.passing([name])
    # The origin keeps its identity, since others may yet compute a column there.
    moved = Node(origin.body, origin.inputs, origin.columns)
    origin.body, origin.inputs = build.with_columns(INPUT, {name: value}), [moved]


def without_inputs(relation: Relation) -> Relation:
    """A copy of one node, which leaves out its plan id."""
    made = Relation()
    if relation.common.HasField("origin"):
        made.common.origin.CopyFrom(relation.common.origin)
    body = getattr(made, tree.kind(relation))
    body.SetInParent()
    for field, value in tree.body(relation).ListFields():
        if isinstance(value, Relation):
            getattr(body, field.name).CopyFrom(INPUT)
        elif field.message_type is None and not field.is_repeated:
            setattr(body, field.name, value)
        elif not field.is_repeated:
            getattr(body, field.name).CopyFrom(value)
        elif field.message_type is None or field.message_type.GetOptions().map_entry:
            getattr(body, field.name).MergeFrom(value)
        else:
            for member in value:
                getattr(body, field.name).add().CopyFrom(member)
    return made


def all_of(conditions: Sequence[Expression]) -> Expression:
    """Balanced, so that many conditions do not nest deeply."""
    if len(conditions) < 3:
        return build.all_of(conditions)
    half = len(conditions) // 2
    return build.call("and", all_of(conditions[:half]), all_of(conditions[half:]))


def _is_star(value: Expression) -> bool:
    return bool(value.HasField("unresolved_star"))
