"""Makes Sail forget that a column was constant, where that no longer holds.

A literal, a filter, a total or a file's statistics make a column constant. Sail goes on taking it
for that after an outer join has filled it with NULL, and within each side of a union.
"""

from collections.abc import Sequence

from pyspark.sql.connect import proto
from pyspark.sql.types import DataType, VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.slow_path import as_varying, varying_zero
from assay.engine.spark_compat.type_scope import Column, TypeScope
from assay.engine.spark_compat.value import Value
from assay.logical import build, tree
from assay.logical.tree import Relation

_ZERO = "__assay_zero"
_FILLED_SIDES = {
    proto.Join.JOIN_TYPE_LEFT_OUTER: (1,),
    proto.Join.JOIN_TYPE_RIGHT_OUTER: (0,),
    proto.Join.JOIN_TYPE_FULL_OUTER: (0, 1),
}


def after_outer_join(node: Relation, inputs: Sequence[TypeScope]) -> Relation:
    """Sail would leave such a column out of sorts, and split its groups and windows."""
    sides = (inputs[at] for at in _FILLED_SIDES.get(node.join.join_type, ()))
    return _hidden(node, [it for side in sides for it in side.columns])


def before_sort(node: Relation, source: TypeScope) -> TypeScope:
    """Under a limit, the sides of a union would share one bound on their other keys alone."""
    if not source.unites:
        return source
    windows = (part.window for part in tree.walk_expressions(node) if part.window.order_spec)
    orders = [node.sort.order, *(it.order_spec for it in windows if not it.partition_spec)]
    keys = (key.child for order in orders for key in order[:-1])
    names = {name for key in keys for name in shapes.names_in(key)}
    if not names:
        return source
    rows = _hidden(source.relation, [it for name in sorted(names) for it in source.named(name)])
    tree.inputs(node)[0].CopyFrom(rows)
    made = TypeScope(rows, source.analyze, lambda: source.columns)
    made.joins = source.joins
    return made


def _hidden(rows: Relation, columns: Sequence[Column]) -> Relation:
    zero = Value(build.column(_ZERO), t.INT)
    keys = (it for it in columns if _can_be_a_key(it.type()))
    if not (same := {it.name: as_varying(it.value, zero).expr for it in keys}):
        return rows
    marked = build.with_columns(rows, {_ZERO: varying_zero().expr})
    return build.drop(build.with_columns(marked, same), [_ZERO])


def _can_be_a_key(data_type: DataType) -> bool:
    return not any(it == t.NULL or isinstance(it, VariantType) for it in t.leaves(data_type))
