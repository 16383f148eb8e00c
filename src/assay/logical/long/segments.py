"""Builds a long plan a segment at a time.

A message is copied whole into its parent, so building from the leaves up takes quadratic time. A
segment holds a gap for each segment below it, and the gaps are filled from the top down.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from assay.logical import tree
from assay.logical.tree import Relation

_GAP = "__assay_segment_"

Below = TypeVar("Below")


class Gaps(Generic[Below]):
    def __init__(self) -> None:
        self._below: list[Below] = []

    def gap(self, below: Below) -> Relation:
        made = Relation()
        made.cached_remote_relation.relation_id = f"{_GAP}{len(self._below)}"
        self._below.append(below)
        return made

    def filled(self, top: Relation, segment: Callable[[Below], Relation]) -> Relation:
        """Changes `top`. A segment may hold further gaps."""
        for node in tree.walk(top):
            while (name := node.cached_remote_relation.relation_id).startswith(_GAP):
                node.CopyFrom(segment(self._below[int(name.removeprefix(_GAP))]))
        return top


def with_inputs(node: Relation, input_for: Callable[[Relation], Relation]) -> Relation:
    """A copy of this one node, with another relation in place of each input."""
    made = Relation()
    for field, value in node.ListFields():
        getattr(made, field.name).SetInParent()
        for inner, member in value.ListFields():
            slot = getattr(getattr(made, field.name), inner.name)
            if inner.message_type is None and not inner.is_repeated:
                setattr(getattr(made, field.name), inner.name, member)
            elif inner.message_type is not Relation.DESCRIPTOR:
                slot.MergeFrom(member)
            elif inner.is_repeated:
                slot.extend(map(input_for, member))
            else:
                slot.CopyFrom(input_for(member))
    return made
