"""Turns a long chain of unions into a balanced tree.

Each union widens the types of the two sides, so their order matters: an INT that meets a DOUBLE
and then a STRING ends as `1.0`. Only neighbours with the same columns are regrouped.
"""

from collections.abc import Callable, Set
from itertools import groupby
from typing import Any

from assay.errors import CodeError
from assay.logical import operators
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation

_FEW = 8


def balanced_union(
    top: Relation, named: Set[int], gap: Callable[[Relation], Relation], resolver: Resolver
) -> Relation | None:
    """None if this is no long chain. The unions that are `named` stay."""
    if not operators.is_union(top):
        return None
    sides, leans_left = _sides(top, named)
    if len(sides) <= _FEW:
        return None
    runs = groupby(sides, lambda side: _columns(side, top.set_op.by_name, resolver))
    trees = [_balanced(top, [*map(gap, run)]) for _, run in runs]
    made = slot = Relation()
    for outer in reversed(trees[1:]) if leans_left else trees[:-1]:
        slot.CopyFrom(_union(top, *((Relation(), outer) if leans_left else (outer, Relation()))))
        slot = slot.set_op.left_input if leans_left else slot.set_op.right_input
    slot.CopyFrom(trees[0 if leans_left else -1])
    made.common.CopyFrom(top.common)
    return made


def _sides(top: Relation, named: Set[int]) -> tuple[list[Relation], bool]:
    """From left to right, and whether each side was added on the right."""

    def goes_on(node: Relation) -> bool:
        return _options(node) == _options(top) and node.common.plan_id not in named

    leans_left = goes_on(top.set_op.left_input)
    added, node = [], top
    while node is top or goes_on(node):
        left, right = node.set_op.left_input, node.set_op.right_input
        node, side = (left, right) if leans_left else (right, left)
        added.append(side)
    return [node, *reversed(added)] if leans_left else [*added, node], leans_left


def _options(node: Relation) -> tuple[Any, bool, bool, bool]:
    union = node.set_op
    return union.set_op_type, union.is_all, union.by_name, union.allow_missing_columns


def _columns(side: Relation, by_name: bool, resolver: Resolver) -> object:
    try:
        schema = resolver(side)
    except CodeError:  # a part of a subquery, or a mistake that is reported later
        return object()
    types = [it.dataType.simpleString() for it in schema]
    return sorted(zip(schema.names, types, strict=True)) if by_name else types


def _balanced(like: Relation, sides: list[Relation]) -> Relation:
    if len(sides) == 1:
        return sides[0]
    half = len(sides) // 2
    return _union(like, _balanced(like, sides[:half]), _balanced(like, sides[half:]))


def _union(like: Relation, left: Relation, right: Relation) -> Relation:
    made = Relation()
    union = made.set_op
    union.left_input.CopyFrom(left)
    union.right_input.CopyFrom(right)
    union.set_op_type, union.is_all, union.by_name, union.allow_missing_columns = _options(like)
    made.common.origin.CopyFrom(like.common.origin)
    return made
