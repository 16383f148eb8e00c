"""Removes the steps at which Sail would mistake a panic for the end of its input."""

from assay.logical import build
from assay.logical.tree import Relation


def without_panics(node: Relation) -> None:
    if node.repartition.shuffle and node.repartition.num_partitions > 1:
        # A round-robin repartition hides a panic below it, and leaving it out changes no result.
        made = build.where(node.repartition.input, build.literal(True))
        made.common.CopyFrom(node.common)
        node.CopyFrom(made)
