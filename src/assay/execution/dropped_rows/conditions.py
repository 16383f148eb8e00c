"""Takes a condition apart, and tells which of the joined tables each part uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.logical import build, functions, tree
from assay.logical.functions import function_name
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation

_TRUE = build.literal(True).literal


def conjuncts(condition: Expression) -> list[Expression]:
    """Those that test something. They are parts of the condition, not copies."""
    return [it for it in functions.conjuncts(condition) if tree.kind(it) and it.literal != _TRUE]


def among(condition: Expression, some: Sequence[Expression]) -> bool:
    """The very same part, and not one that is written alike."""
    return any(condition is one for one in some)


def compared(condition: Expression) -> list[Expression]:
    """The two operands, if it is an equality."""
    return tree.expressions(condition) if function_name(condition) in functions.EQUALITIES else []


def attributes(value: Expression) -> list[Expression]:
    return [part for part in tree.walk_expressions(value) if part.HasField("unresolved_attribute")]


def path_of(attribute: Expression) -> tuple[str, ...]:
    return parse_name(attribute.unresolved_attribute.unparsed_identifier)


def labels_in(rows: Relation) -> Iterator[str]:
    """The aliases that may qualify its columns."""
    if rows.HasField("subquery_alias"):
        yield rows.subquery_alias.alias.lower()
    else:
        for child in tree.inputs(rows):
            yield from labels_in(child)


@dataclass
class Side:
    """One of the tables that are joined."""

    rows: Relation
    resolver: Resolver

    @cached_property
    def names(self) -> set[str]:
        return {name.lower() for name in self.resolver(self.rows).names}

    @cached_property
    def _labels(self) -> set[str]:
        return set(labels_in(self.rows))

    @cached_property
    def _ids(self) -> set[int]:
        return {node.common.plan_id for node in tree.walk(self.rows)}

    def claim_to(self, attribute: Expression) -> int:
        """The side with the strongest claim has the column. Zero is none."""
        first, *rest = (part.lower() for part in path_of(attribute))
        if rest and first in self._labels and rest[0] in self.names:
            return 2
        if first not in self.names:
            return 0
        named = attribute.unresolved_attribute
        if not named.HasField("plan_id") or named.plan_id not in self._ids:
            return 1
        return 3 if named.plan_id == self.rows.common.plan_id else 2


def used_by(value: Expression, sides: Sequence[Side]) -> set[int]:
    """The indexes of the sides whose columns it names."""
    claims = ([side.claim_to(attribute) for side in sides] for attribute in attributes(value))
    return {each.index(max(each)) for each in claims if any(each)}
