"""Finds the columns of a long plan from those of a step a little further down.

A loop that asks at each step would otherwise have all the steps before it analyzed each time.
"""

import re
from contextlib import suppress
from hashlib import blake2b

from pyspark.sql.types import StructType

from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.long.limits import SHORT
from assay.logical.long.segments import with_inputs
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation

NEAR = 6
"""How far down a known step is sought."""
_MOST = 64
_SEES_THROUGH = re.compile(rb"(?i)_metadata|input_file_")


def columns_above(top: Relation, resolver: Resolver) -> StructType | None:
    """None if the steps of `top` may need more of what its stand-ins replace than the columns."""
    nodes = list(tree.walk(top))
    ids = {0, *(node.common.plan_id for node in nodes)}
    for node in nodes:
        if node.drop.columns:  # it passes over a column that it cannot find
            return None
        for part in tree.walk_expressions(node):
            if getattr(tree.body(part), "plan_id", 0) not in ids:
                return None
        if any(_SEES_THROUGH.search(it.SerializeToString()) for it in tree.expressions(node)):
            return None
    with suppress(CodeError):  # such as for an alias, or a column that was dropped below
        return resolver(top)
    return None


class LongSchemas:
    """The columns of the last few long plans."""

    def __init__(self) -> None:
        self._known: dict[bytes, StructType] = {}

    def of(self, plan: Relation, resolver: Resolver) -> StructType:
        if not _is_long(plan):
            return resolver(plan)
        if (schema := self._known.get(key := _digest(plan))) is None:
            top = self._top(plan, NEAR)
            schema = (top and columns_above(top, resolver)) or resolver(plan)
            if len(self._known) >= _MOST:
                del self._known[next(iter(self._known))]
            self._known[key] = schema
        return StructType(list(schema))  # `add` changes a schema in place

    def _top(self, node: Relation, levels: int) -> Relation | None:
        """The steps above a known one, along the first input."""
        if not levels or not (below := tree.inputs(node)):
            return None
        first = below[0]
        known = self._known.get(_digest(first))
        top = (
            build.stand_in(known.json(), first.common.plan_id)
            if known
            else self._top(first, levels - 1)
        )
        return top and with_inputs(node, lambda it: top if it is first else it)


def _is_long(plan: Relation) -> bool:
    for _ in range(SHORT):
        if not (below := tree.inputs(plan)):
            return False
        plan = below[0]
    return True


def _digest(plan: Relation) -> bytes:
    return blake2b(plan.SerializeToString(), digest_size=16).digest()
