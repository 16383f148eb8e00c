"""Tells from a query's shape how much of it must run again when its input changes."""

from dataclasses import dataclass
from enum import Enum

from assay.flows.incremental import allowed
from assay.logical import driving_path, functions, sorts, tree
from assay.logical.refresh_keys import Pivot, obstacle_at, obstacle_in, pivot_of
from assay.logical.resolver import Resolver
from assay.logical.scans import Leaf, is_streaming, leaf_of, leaves
from assay.logical.tree import Relation


class Form(Enum):
    ROWS = "rows"
    """A stream in which each row's result stands alone, apart from deduplication."""
    GROUPS = "groups"
    """A view in which each group's result stands alone."""
    WHOLE = "whole"


@dataclass(frozen=True)
class Shape:
    form: Form
    driving: tuple[Leaf, ...] = ()
    """The reads that its rows stem from."""
    looked_up: tuple[Leaf, ...] = ()
    """Reads whose changes a stream passes over, and that make a view run whole."""
    why_whole: str = ""
    joined: tuple[Leaf, ...] = ()
    """Other reads whose changes a view can follow."""
    pivot: Pivot | None = None

    @property
    def followed(self) -> tuple[Leaf, ...]:
        return self.driving + self.joined


def shape_of(plan: Relation, resolver: Resolver, *, volatile: bool) -> Shape:
    if _is_row_stream(plan):
        driving = driving_path.driving_leaves(plan)
        return Shape(Form.ROWS, tuple(driving), _others(plan, driving))
    pivot = "it calls a random or Python function" if volatile else pivot_of(plan, resolver)
    if isinstance(pivot, str):
        return whole(plan, pivot)
    if why := allowed.unlisted_in(plan) or _relied_on_order(plan):
        # A stream's windows are still told apart, as rules and sinks wait for each to close.
        windowed = pivot.kind == "aggregate" and is_streaming(plan)
        driving = driving_path.driving_leaves(pivot.source(plan))
        closing = Shape(Form.GROUPS, tuple(driving), tuple(leaves(plan)), why, pivot=pivot)
        return closing if windowed else whole(plan, why)
    source = pivot.source(plan)
    driving, joined = (
        driving_path.driving_leaves(source),
        [] if pivot.deduplicates else _joined(source),
    )
    others = _others(plan, [*driving, *joined])
    if pivot.deduplicates and any(leaf.streaming for leaf in others):
        return whole(plan, "it drops duplicates from a join of streams")
    return Shape(
        Form.GROUPS, tuple(driving), others, "it is not read row by row", tuple(joined), pivot
    )


def whole(plan: Relation, why: str) -> Shape:
    return Shape(Form.WHOLE, (), tuple(leaves(plan)), why)


def lands_directly(plan: Relation) -> bool:
    """Whether the query needs each record of its one source only while that record is read."""
    return [leaf.kind for leaf in leaves(plan)] == ["source"] and not obstacle_in(plan)


def is_one_pass(plan: Relation) -> bool:
    """Whether one output row comes of each input row, so that nothing else has to be counted."""
    counted = ("filter", "drop_na", "sample", "with_watermark", "unpivot")
    return all(
        len(tree.inputs(node)) <= 1
        and tree.kind(node) not in counted
        and not functions.generates(node)
        for node in tree.walk(plan)
    )


def _is_row_stream(plan: Relation) -> bool:
    if not is_streaming(plan):
        return False
    if any(
        obstacle_at(node) for node in driving_path.walk(plan) if tree.kind(node) != "deduplicate"
    ):
        return False
    if any(map(sorts.keeps_first_by_sort, driving_path.walk(plan))):  # a later row may displace one
        return False
    driving = driving_path.driving_leaves(plan)
    return all(leaf.streaming for leaf in driving) and not any(
        leaf.streaming for leaf in _others(plan, driving)
    )


def _relied_on_order(plan: Relation) -> str:
    relies = any(map(sorts.relies_on_sort, driving_path.walk(plan)))
    return "it relies on the order of a sort" if relies else ""


def _joined(plan: Relation) -> list[Leaf]:
    sides = [
        driving_path.other_side(node)
        for node in driving_path.walk(plan)
        if tree.kind(node) == "join"
    ]
    return [
        leaf
        for side in sides
        if not obstacle_in(side)
        for leaf in (*filter(None, map(leaf_of, driving_path.ends(side))), *_joined(side))
    ]


def _others(plan: Relation, some: list[Leaf]) -> tuple[Leaf, ...]:
    others = leaves(plan)
    for leaf in some:
        others.remove(leaf)
    return tuple(others)
