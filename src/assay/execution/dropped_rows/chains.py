"""Counts in one pass what many filters leave out, where only projections lie between them.

A count for each would go through all the steps below it again.
"""

from assay.execution.dropped_rows.blocks import Block
from assay.execution.dropped_rows.volatility import is_staged
from assay.logical import build, columns, driving_path, functions, operators, tree
from assay.logical.build import call, column, literal
from assay.logical.carry import carry
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation

_KEPT = columns.PREFIX + "kept"
_PROJECTIONS = operators.ROW_WISE - operators.FILTERS - operators.RANDOM - operators.REORDERS


class Chain:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._last = self._plan = Relation()
        self._filters = 0

    def goes_on_in(self, block: Block) -> bool:
        rows = block.sides[0].rows
        while rows is not self._last:
            if (
                tree.kind(rows) not in _PROJECTIONS
                or is_staged(rows)
                or not driving_path.below(rows)
            ):
                return False
            if functions.generates(rows) or functions.sees_other_rows(rows):
                return False
            rows = tree.body(rows).input
        return True

    def add(self, block: Block) -> None:
        self._last, self._plan = block.nodes[0], tree.copy(block.nodes[0])
        self._filters += len(block.filters)

    def marked(self) -> tuple[Relation, Expression]:
        """All the rows, and a test for the dropped ones, for which nothing more is computed.

        It is a column, as Sail would push a filter down and copy it into each step.
        """
        path: list[Relation] = [tree.copy(self._plan)]
        filters = self._filters
        while filters := filters - path[-1].HasField("filter"):
            path += driving_path.below(path[-1])
        first = path[-1].filter.input
        first.CopyFrom(build.with_columns(first, {_KEPT: literal(True)}))
        for node in reversed(path):
            if node.HasField("filter"):
                kept = build.is_true(_if_kept(node.filter.condition))
                tree.replace(node, build.with_columns(node.filter.input, {_KEPT: kept}))
                continue
            carry(node, [_KEPT], self._resolver)
            named = (item.alias for item in node.project.expressions if item.HasField("alias"))
            for made in (*node.with_columns.aliases, *named):
                if tree.kind(made.expr) not in ("literal", "unresolved_attribute"):
                    made.expr.CopyFrom(_if_kept(made.expr))
        return path[0], call("not", column(_KEPT))


def _if_kept(value: Expression) -> Expression:
    return call("when", column(_KEPT), value)
