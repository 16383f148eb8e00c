"""Finds whether a step of a query depends on the order of rows, which no engine guarantees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assay.engine.engine import Engine
from assay.errors import AssayError
from assay.logical import build, driving_path, functions, operators, sorts, tree
from assay.logical.build import alias, call, column
from assay.logical.functions import function_name
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CompiledFlow

_ALWAYS_UNORDERED = ("collect_set", "mode")


@dataclass(frozen=True)
class Ties:
    engine: Engine
    with_rows: Callable[[CompiledFlow, Relation], Relation]

    def decide(self, flow: CompiledFlow, node: Relation, part: Relation | Expression) -> bool:
        """`part` is the step `node`, or a call in it. Where an order is given, only ties count."""
        if isinstance(part, Relation):
            return self._decide_rows(flow, node)
        name, groups = function_name(part), list(node.aggregate.grouping_expressions)
        if part.HasField("window"):
            return self._decide_window(flow, node, part)
        if name in ("max_by", "min_by"):
            return self._has_ties(flow, node, [*groups, tree.expressions(part)[1]])
        if name in _ALWAYS_UNORDERED:
            return True
        is_fold = (
            name in sorts.BY_ORDER and functions.is_aggregate(part) and not _in_window(node, part)
        )
        return is_fold and self._ties_in_sort(flow, node, groups)

    def _decide_rows(self, flow: CompiledFlow, node: Relation) -> bool:
        if tree.kind(node) in operators.BY_POSITION:
            return self._ties_in_sort(flow, node, [])
        # Among rows with origins, the first to arrive stays. Others have no order.
        keys = [build.column(name) for name in node.deduplicate.column_names]
        if not keys or driving_path.driving_scans(node):
            return False
        return self._ties_in_sort(flow, node, keys)

    def _decide_window(self, flow: CompiledFlow, node: Relation, part: Expression) -> bool:
        window = part.window
        frame = window.frame_spec
        whole = frame.lower.unbounded and frame.upper.unbounded
        by_rows = frame.frame_type == frame.FRAME_TYPE_ROW and not whole
        if not by_rows and function_name(window.window_function) not in sorts.BY_ORDER:
            return False
        keys = [*window.partition_spec, *(order.child for order in window.order_spec)]
        return self._has_ties(flow, node, keys)

    def _ties_in_sort(
        self, flow: CompiledFlow, node: Relation, groups: Sequence[Expression]
    ) -> bool:
        if not tree.inputs(node):
            return False
        below = tree.inputs(node)[0]
        sort = next((one for one in driving_path.walk(below) if one.HasField("sort")), None)
        if sort is None:
            return self._has_ties(flow, node, groups)
        keys = [*groups, *(order.child for order in sort.sort.order)]
        return self._has_ties(flow, node, keys) and self._has_ties(flow, sort, keys)

    def _has_ties(self, flow: CompiledFlow, node: Relation, keys: Sequence[Expression]) -> bool:
        """Whether two rows that come into the step share the keys. True if that cannot be asked."""
        if not tree.inputs(node):
            return False
        bare = [key.alias.expr if key.HasField("alias") else key for key in keys]
        named = [alias(key, f"key_{index}") for index, key in enumerate(bare)]
        counted = build.aggregate(tree.inputs(node)[0], named, [alias(build.count(), "tied")])
        tied = build.where(counted, call(">", column("tied"), build.long(1)))
        try:
            return bool(self.engine.count(self.with_rows(flow, tied)))
        except AssayError:
            return True


def _in_window(node: Relation, part: Expression) -> bool:
    return any(one.window.window_function == part for one in tree.walk_expressions(node))
