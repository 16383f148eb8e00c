"""What a table's queries do on the way from their reads to their output."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.errors import Place
from assay.logical import driving_path, functions, tree
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledTable
from assay.project.settings import Topic


@dataclass(frozen=True)
class Finding:
    topic: Topic
    text: str
    place: Place | None = None
    """None for the dataset's own."""


def steps_of(table: CompiledTable, *kinds: str) -> Iterator[Relation]:
    """Not those of what it only looks up, nor those below an aggregate."""
    nodes = (node for flow in table.flows for node in driving_path.walk(flow.plan))
    return (node for node in nodes if not kinds or tree.kind(node) in kinds)


def aggregate_of(table: CompiledTable) -> Relation | None:
    """One that measures. Grouping only to keep a row for each key is deduplication."""
    picking = {
        "any_value",
        "first",
        "first_value",
        "last",
        "last_value",
        "max",
        "max_by",
        "min",
        "min_by",
    }
    for node in steps_of(table):
        calls = filter(functions.is_aggregate, tree.walk_expressions(node))
        if functions.aggregates(node) and set(map(functions.function_name, calls)) - picking:
            return node
    return None
