"""Merges a step with the one below it, if both are of one kind and neither needs the other."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field

from assay.logical import build, functions, operators, tree
from assay.logical.long.segments import with_inputs
from assay.logical.names import split_name
from assay.logical.tree import Expression, Relation

_NOT_BY_NAME = ("subquery_expression", "unresolved_regex", "unresolved_star")


@dataclass
class _Link:
    node: Relation
    can_merge: bool
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    windows: set[bytes] = field(default_factory=set)
    """How its windows sort the rows. Rows that tie in one keep the order of the one before."""
    conditions: list[Expression] = field(default_factory=list)


def merged_chain(
    top: Relation, named: Set[int], gap: Callable[[Relation], Relation]
) -> list[Relation]:
    """The steps from `top` down to one of another kind, lowest first. `named` ones stay."""
    chain, node = [], top
    while tree.kind(node) in operators.MERGES and tree.body(node).HasField("input"):
        chain.append(node)
        node = tree.body(node).input
    steps: list[_Link] = []
    for written in reversed(chain):
        step = _step_of(with_inputs(written, gap))
        if steps and steps[-1].node.common.plan_id not in named and _fit(steps[-1], step):
            _merge(steps[-1], step)
        else:
            steps.append(step)
    for step in steps:
        if len(step.conditions) > 1:
            step.node.filter.condition.CopyFrom(build.all_of(step.conditions))
    return [step.node for step in steps]


def _step_of(node: Relation) -> _Link:
    values = tree.expressions(node)
    step = _Link(node, _only_adds(node, values))
    for value in values[1:] if node.HasField("project") else values:
        for part in tree.walk_expressions(value):
            _note(step, part)
    for alias in (*node.with_columns.aliases, *(it.alias for it in node.project.expressions)):
        step.writes.update(map(str.lower, alias.name))
    for value in values:  # an error must still name the line of this step
        if not tree.place_of(value) and (place := tree.place_of(node)):
            tree.set_place(value, place)
    step.conditions = values if node.HasField("filter") else []
    return step


def _only_adds(node: Relation, values: list[Expression]) -> bool:
    if node.HasField("project"):
        star, *others = values or [Expression()]
        if not star.HasField("unresolved_star") or star.unresolved_star.ListFields():
            return False
        if not all(len(it.alias.name) == 1 for it in others):
            return False
    if node.drop.columns or node.with_columns_renamed.rename_columns_map:
        return False
    return not (functions.generates(node) or functions.aggregates(node))


def _note(step: _Link, part: Expression) -> None:
    kind = tree.kind(part)
    if kind in _NOT_BY_NAME or functions.function_name(part) in functions.RANDOM:
        step.can_merge = False
    elif kind == "common_inline_user_defined_function" and step.node.HasField("filter"):
        step.can_merge = False  # the filter before may keep from it the rows that it fails on
    elif kind == "window":
        keys = (*part.window.partition_spec, *(it.child for it in part.window.order_spec))
        ways = [(it.direction, it.null_ordering) for it in part.window.order_spec]
        step.windows.add(b"".join(it.SerializeToString() for it in keys) + repr(ways).encode())
    elif kind == "unresolved_attribute":
        name = part.unresolved_attribute
        step.reads.update(map(str.lower, split_name(name.unparsed_identifier)))


def _fit(lower: _Link, upper: _Link) -> bool:
    return (
        lower.can_merge
        and upper.can_merge
        and tree.kind(lower.node) == tree.kind(upper.node)
        and lower.writes.isdisjoint(upper.reads | upper.writes)
        and len(lower.windows | upper.windows) <= 1
    )


def _merge(lower: _Link, upper: _Link) -> None:
    for part in tree.walk_expressions(upper.node):
        if part.unresolved_attribute.plan_id == lower.node.common.plan_id != 0:
            part.unresolved_attribute.ClearField("plan_id")
    lower.writes |= upper.writes
    lower.windows |= upper.windows
    lower.conditions += upper.conditions
    lower.node.common.CopyFrom(upper.node.common)
    if upper.node.HasField("project"):
        del upper.node.project.expressions[0]
    if not upper.conditions:
        tree.body(upper.node).ClearField("input")
        tree.body(lower.node).MergeFrom(tree.body(upper.node))
