"""The columns of a query over views and subqueries, without going through each of those again.

The lowering of SQL asks for columns at each level of a chain of views or of WITH clauses.
"""

from collections.abc import Callable
from hashlib import blake2b

from pyspark.sql.types import StructType

from assay.logical import build
from assay.logical.long.limits import SHORT
from assay.logical.long.schemas import columns_above
from assay.logical.long.segments import with_inputs
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation


class KnownAliases:
    def __init__(self) -> None:
        self._known: dict[bytes, StructType] = {}
        self._asked = 0

    def columns(
        self, plan: Relation, whole: Resolver, view_of: Callable[[Relation], Relation | None]
    ) -> StructType:
        """`view_of` gives the query of a read that names a temporary view."""

        def cut(node: Relation) -> Relation:
            node = view_of(node) or node
            if not node.HasField("subquery_alias"):
                return with_inputs(node, cut)
            return with_inputs(node, lambda below: build.stand_in(of_input(below).json()))

        def of_input(below: Relation) -> StructType:
            key = blake2b(below.SerializeToString(), digest_size=16).digest()
            if key not in self._known:
                self._known[key] = self.columns(below, whole, view_of)
            return self._known[key]

        self._asked += 1
        return (self._asked > SHORT and columns_above(cut(plan), whole)) or whole(plan)
