"""Notes on a plan's scans how large their rows are, for an engine that counts only rows."""

from typing import NamedTuple

from assay.logical import tree
from assay.logical.tree import Relation

_PREFIX = "size:"


class InputSize(NamedTuple):
    """In bytes, once decoded."""

    total: int
    row: int
    streamed: bool = False
    """A reader yields the rows in batches of bounded size. Its figures are guesses, or zero."""


def with_size(scan: Relation, size: InputSize) -> Relation:
    scan.common.source_info = _PREFIX + ",".join(str(int(part)) for part in size)
    return scan


def sizes_in(plan: Relation) -> list[InputSize]:
    if _PREFIX.encode() not in plan.SerializeToString():  # far quicker than the walk
        return []
    notes = (node.common.source_info for node in tree.walk(plan))
    parts = (note.removeprefix(_PREFIX).split(",") for note in notes if note.startswith(_PREFIX))
    return [InputSize(int(total), int(row), streamed == "1") for total, row, streamed in parts]
