"""Finds the nondeterministic parts of a plan, and marks them so that they run only once."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import count

from assay.logical import build, driving_path, functions, operators, tree
from assay.logical.clock import names_in
from assay.logical.tree import Expression, Relation

STAGE = "assay_stage"
"""The name of a hint whose input is computed once, and then read from files."""

_ROWS = frozenset({"*"})
"""It replaces the set of varying columns when the rows themselves may vary."""
_RANDOM_OR_PYTHON = operators.RANDOM | operators.PYTHON | operators.UNKNOWN
_numbers = count()


def is_staged(node: Relation) -> bool:
    return node.hint.name == STAGE


def staged(rows: Relation) -> Relation:
    """The number tells two evaluations of the same plan apart."""
    return build.hint(rows, STAGE, build.long(next(_numbers)))


def unstaged(plan: Relation) -> Relation:
    def passed(node: Relation) -> Relation | None:
        return build.where(node.hint.input, build.literal(True)) if is_staged(node) else None

    return tree.rewrite(plan, passed)


def stage(node: Relation) -> None:
    """Change the node in place."""
    tree.replace(node, staged(driving_path.unnamed(node)))


@dataclass(frozen=True)
class Volatility:
    registered: Set[str]
    """The names of the registered Python functions."""
    possible: bool = True
    """False if the query is known to call none of them, which spares the search."""

    def calls(self, value: Expression) -> bool:
        """Whether it calls a random or Python function itself."""
        return self.possible and functions.is_volatile(
            build.select(Relation(), [value]), self.registered
        )

    def is_random(self, value: Expression) -> bool:
        holder = build.select(Relation(), [value])
        return self.calls(value) and not functions.runs_python(holder, self.registered)

    def varies(
        self, rows: Relation, values: Iterable[Expression] = (), names: Iterable[str] = ()
    ) -> bool:
        """Whether the rows do, or those of their columns that the values use or that are named.

        The engines compute no column that a count does not need.
        """
        varying = self._varying(rows) if self.possible else frozenset()
        named = any(name.lower() in varying for name in names)
        return varying == _ROWS or named or any(_uses(value, varying) for value in values)

    def _varying(self, node: Relation) -> Set[str]:
        kind = tree.kind(node)
        if is_staged(node):
            return frozenset()
        if kind == "with_relations":
            varies = any(map(self._varying, node.with_relations.references))
            return _ROWS if varies else self._varying(node.with_relations.root)
        below = {name for child in tree.inputs(node) for name in self._varying(child)}
        joined_on = below & {name.lower() for name in node.join.using_columns}
        if kind in _RANDOM_OR_PYTHON or below >= _ROWS or joined_on:
            return _ROWS
        if below and kind not in operators.KEEPS_NAMES:
            return _ROWS
        made = set()
        for name, value in _values(node):
            if self.calls(value) or _uses(value, below):
                if not name or functions.generates(value):
                    return _ROWS
                made.add(name.lower())
        return below | made


def _values(node: Relation) -> list[tuple[str, Expression]]:
    """With the name of the column that each makes, or none if it may decide about rows."""
    if node.HasField("with_columns"):
        return [(made.name[0], made.expr) for made in node.with_columns.aliases]
    if node.HasField("project"):
        passed = ("unresolved_attribute", "unresolved_star")
        items = (item for item in node.project.expressions if tree.kind(item) not in passed)
        return [(item.alias.name[0] if len(item.alias.name) == 1 else "", item) for item in items]
    return [] if node.HasField("drop") else [("", value) for value in tree.expressions(node)]


def _uses(value: Expression, varying: Set[str]) -> bool:
    """A star or a subquery may use any column."""
    return bool(varying) and (
        bool(names_in(value) & varying)
        or functions.has_subquery(value)
        or any(part.HasField("unresolved_star") for part in tree.walk_expressions(value))
    )
