"""Keys of groups and sorts. Unlike Sail, Spark has one zero and one NaN."""

from collections.abc import Sequence

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.long.fences import fence
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.type_scope import Column, TypeScope
from assay.engine.spark_compat.value import Value, holds, sail, when
from assay.logical import build
from assay.logical.tree import Expression, Relation


def with_plain_keys(rows: Relation, keys: Sequence[Column], *, joins: bool) -> Relation:
    values = {key.name: key.value for key in keys}
    plain = {name: normalized(value) for name, value in values.items()}
    if len(keys) > 1 and joins:
        plain = {name: _independent(value) for name, value in plain.items()}
    return build.with_columns(
        rows, {name: it.expr for name, it in plain.items() if it is not values[name]}
    )


def _independent(key: Value) -> Value:
    """The same value, of which Sail knows nothing.

    If a key is unique on one side of a join, Sail takes it to decide all the other keys of a group,
    and stops grouping by those that no later step reads.
    """
    if t.is_nested(key.type) or key.type == t.NULL:
        return when(holds("isnotnull", key), key)
    return sail("greatest", key.type, key)


def fenced_for_bytes(grouped: Relation, keys: Sequence[Column]) -> Relation:
    """Sail groups bytes in another layout, and then fails on a filter that a join sends down."""
    return fence(grouped) if any(key.type() == t.BINARY for key in keys) else grouped


def sort_keys(order: Expression.SortOrder, key: Value) -> list[tuple[Expression.SortOrder, Value]]:
    """A NULL inside a key is the least value. Sail would move it along with a NULL key."""
    is_rising = order.direction != order.SORT_DIRECTION_DESCENDING
    nulls_first = order.null_ordering != order.SORT_NULLS_LAST
    usual = build.ordered(key.expr, descending=not is_rising, nulls_first=is_rising)
    if is_rising == nulls_first:
        return [(usual, key)]
    if not t.is_nested(key.type):
        return [(build.ordered(key.expr, descending=not is_rising, nulls_first=nulls_first), key)]
    return [(build.ordered(key.expr, descending=nulls_first), holds("isnull", key)), (usual, key)]


def deduplicate(node: Relation, inputs: list[TypeScope], _: Mode, __: Probes) -> TypeScope:
    (source,), names = inputs, node.deduplicate.column_names
    keys = [key for name in names for key in source.named(name)] or source.columns
    rows = with_plain_keys(source.relation, keys, joins=source.joins)
    if rows is not source.relation:
        node.deduplicate.input.CopyFrom(rows)
    return TypeScope(fenced_for_bytes(node, keys), source.analyze, lambda: source.columns)
