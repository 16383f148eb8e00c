"""Keeps plans clear of the steps at which Sail hides a panic."""

from assay.logical import build
from assay.logical.tree import Relation


def without_panics(node: Relation) -> None:
    if node.repartition.shuffle and node.repartition.num_partitions > 1:
        # Dealing rows out in turn takes a panic below for the end of them, and changes no answer.
        made = build.where(node.repartition.input, build.literal(True))
        made.common.CopyFrom(node.common)
        node.CopyFrom(made)
