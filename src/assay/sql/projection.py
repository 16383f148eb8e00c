"""Makes what QUALIFY and ORDER BY refer to available above the select list."""

from dataclasses import dataclass, field

from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.functions import GENERATORS
from assay.logical.tree import Expression
from assay.sql import shapes
from assay.sql.outputs import Selected
from assay.sql.scope import Scope, folded, parts_of


@dataclass
class Projection:
    """The select list, and the temporary columns beside it that QUALIFY and ORDER BY need."""

    scope: Scope
    outputs: list[Selected]
    extras: list[Selected] = field(default_factory=list)

    def above(self, value: Expression) -> Expression:
        """The expression in terms of the projection's columns."""
        return tree.substitute(value, self._replacement)

    def _replacement(self, part: Expression) -> Expression | None:
        if tree.kind(part) == "literal":
            return part
        names = [output.name.lower() for output in self.outputs]
        twins = [o for o in self.outputs + self.extras if shapes.same(o.value, part, self.scope)]
        for twin in twins:
            if twin.name and names.count(twin.name.lower()) <= 1 and not self._clashes(twin):
                return build.column(twin.name)
        if (parts := parts_of(part)) and self._passes_through(parts):
            return part
        if twins or parts or tree.kind(part) in ("window", "subquery_expression"):
            if shapes.calls(part, GENERATORS):
                raise CodeError("Give the generator an alias of its own, and sort by that.")
            self.extras.append(Selected(tree.copy(part), (self.scope.context.temporary(),)))
            return build.column(self.extras[-1].name)
        return None

    def _clashes(self, output: Selected) -> bool:
        """Whether a star may give a second column of this name."""
        starred = any(other.is_star for other in self.outputs)
        return starred and not output.name.startswith("__sql_") and self.scope.has(output.name)

    def _passes_through(self, parts: tuple[str, ...]) -> bool:
        first = parts[0].lower()
        if any(first in folded(output.aliases) for output in self.outputs if output.aliases[1:]):
            return True
        others = [output.name.lower() for output in self.outputs]
        whole = any(output.value == build.star() for output in self.outputs)
        plain = len(self.scope.labels) < 2 and first not in (*self.scope.labels, "_metadata")
        return whole and plain and first not in others

    def selects(self, extra: Selected) -> bool:
        """Whether the select list settles this value, so that DISTINCT is not changed by it."""
        names = {output.name.lower() for output in self.outputs if parts_of(output.value)}
        return self.scope.split(parts_of(extra.value))[1][:1] in {(name,) for name in names} or any(
            output.is_star or shapes.same(output.value, extra.value, self.scope)
            for output in self.outputs
        )
