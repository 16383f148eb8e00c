"""Questions about lowered expressions: what they hold, and whether two are the same."""

from typing import NamedTuple

from assay.logical import build, tree
from assay.logical.aggregates import AGGREGATES as FUNCTIONS_OF_GROUPS
from assay.logical.tree import Expression
from assay.sql.scope import Parts, Scope, parts_of

AGGREGATES = FUNCTIONS_OF_GROUPS | {"grouping", "grouping_id"}
WITH_OUTER = ("explode", "posexplode", "inline", "variant_explode")
TIME_WINDOWS = ("window", "session_window")  # their column has the function's name


def function(value: Expression) -> str:
    return value.unresolved_function.function_name


def calls(value: Expression, names: frozenset[str]) -> bool:
    return any(function(part) in names for part in tree.walk_expressions(value))


def has_aggregate(value: Expression) -> bool:
    return any(function(part) in AGGREGATES for part in tree.walk_expressions(value, tree.operands))


def has_window(value: Expression) -> bool:
    return any(tree.kind(part) == "window" for part in tree.walk_expressions(value))


def references(value: Expression) -> list[Parts]:
    return [parts for part in tree.walk_expressions(value) if (parts := parts_of(part))]


def same(left: Expression, right: Expression, scope: Scope) -> bool:
    """Whether two expressions differ only in case, place, and labels that one leaves out."""
    if tree.kind(left) != tree.kind(right) or function(left) != function(right):
        return False
    return Shape.of(left, scope).matches(Shape.of(right, scope))


class Shape(NamedTuple):
    """An expression without its places, its case and its labels, and those labels."""

    plain: bytes
    labels: Parts

    @classmethod
    def of(cls, value: Expression, scope: Scope) -> "Shape":
        plain, labels = tree.copy(value), []
        for part in tree.walk_expressions(plain):
            part.ClearField("common")
            if parts := parts_of(part):
                label, rest = scope.split(parts)
                labels.append(label)
                part.CopyFrom(build.column(*rest))
        return cls(plain.SerializeToString(deterministic=True), tuple(labels))

    def matches(self, other: "Shape") -> bool:
        return self.plain == other.plain and all(
            a == b or not a or not b for a, b in zip(self.labels, other.labels, strict=True)
        )
