"""What all advice shares: a finding, and the steps of a table's queries."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.errors import Place
from assay.logical import driving_path, functions, tree
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledTable
from assay.project.settings import Topic

_PICKERS = {
    *("any_value", "first", "first_value", "last", "last_value"),
    *("max", "max_by", "min", "min_by"),
}


@dataclass(frozen=True)
class Finding:
    topic: Topic
    text: str
    place: Place | None = None
    """None for the line that declares the dataset."""


def steps_of(table: CompiledTable, *kinds: str) -> Iterator[Relation]:
    """The steps on the driving path: not those of lookups, nor those below an aggregate."""
    nodes = (node for flow in table.flows for node in driving_path.walk(flow.plan))
    return (node for node in nodes if not kinds or tree.kind(node) in kinds)


def aggregate_of(table: CompiledTable) -> Relation | None:
    """An aggregate that computes values. Grouping to pick one row per key is deduplication."""
    for node in steps_of(table):
        calls = filter(functions.is_aggregate, tree.walk_expressions(node))
        if functions.aggregates(node) and set(map(functions.function_name, calls)) - _PICKERS:
            return node
    return None
