"""A window's keys and frame, in a form that Sail can follow."""

from collections.abc import Sequence
from dataclasses import replace

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rules.aggregates.frames import count_in_rows, numbered
from assay.engine.spark_compat.rules.keys import sort_keys
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.rules.times.counts import count_of
from assay.engine.spark_compat.value import Value, sail_cast
from assay.logical import build
from assay.logical.tree import Expression

_Frame = Expression.Window.WindowFrame
_WITHOUT_FRAME = (
    "cume_dist", "dense_rank", "lag", "lead", "ntile", "percent_rank", "rank", "row_number",
)  # fmt: skip


def over(call: Call, window: Expression.Window, keys: Sequence[Value]) -> Call:
    """The call over this window. `keys` are those of its partition, and then of its order."""
    made = Expression.Window()
    made.CopyFrom(window)
    count = len(made.partition_spec)
    sorts = [
        it for pair in zip(window.order_spec, keys[count:], strict=True) for it in sort_keys(*pair)
    ]
    del made.order_spec[:]
    made.order_spec.extend(spec for spec, _ in sorts)
    partition, order = keys[:count], [key for _, key in sorts]
    by_range = bool(order) and made.frame_spec.frame_type != _Frame.FRAME_TYPE_ROW
    edges = made.frame_spec.lower, made.frame_spec.upper
    has_distance = any(edge.HasField("value") for edge in edges)
    if by_range and has_distance:
        order = list(map(_measurable, order))
    slots = [*made.partition_spec, *(it.child for it in made.order_spec)]
    for slot, key in zip(slots, [*partition, *order], strict=True):
        slot.CopyFrom(_key(call, key))
    if by_range and call.name in _WITHOUT_FRAME:
        count_in_rows(made)
    elif by_range and not has_distance and any(map(_has_no_range, order)):
        _order_by_rank(call, made)
    return replace(call, window=made)


def _key(call: Call, key: Value) -> Expression:
    key = normalized(key)
    return (key if key.nodes == 1 else call.column_for(key)).expr


def _measurable(key: Value) -> Value:
    """A date's distances are days. Sail would let an edge wrap around in a narrow type."""
    key = count_of(key) if key.type == t.DATE else key
    return sail_cast(key, t.LONG) if key.type in (t.BYTE, t.SHORT, t.INT) else key


def _has_no_range(key: Value) -> bool:
    return t.is_nested(key.type) or key.type in (t.BINARY, t.NULL)


def _order_by_rank(call: Call, window: Expression.Window) -> None:
    """Rows with equal keys have equal ranks, so each frame holds the same rows."""
    rank = numbered(replace(call, window=window), window.order_spec, "dense_rank")
    del window.order_spec[:]
    window.order_spec.append(build.ordered(rank.expr))
