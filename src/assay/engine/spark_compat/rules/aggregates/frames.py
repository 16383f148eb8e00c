"""The rows that an aggregate sees: its group's, or those of its window's frame."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import AnsiIntervalType, ArrayType, VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rules.nested.containers import length, normalized, without_nulls
from assay.engine.spark_compat.rules.times.counts import count_of, from_count
from assay.engine.spark_compat.value import (
    Value,
    each,
    function_of,
    holds,
    sail,
    shared,
    variable,
    when,
)
from assay.logical import build
from assay.logical.tree import Expression


def slides(call: Call) -> bool:
    """Whether rows leave the frame. Sail then takes them back out, which few functions can undo."""
    start = call.window.frame_spec.lower if call.window else None
    return start is not None and start.WhichOneof("boundary") in ("current_row", "value")


def refuse_distances(call: Call) -> None:
    if call.window and (slides(call) or call.window.frame_spec.upper.HasField("value")):
        raise call.refusal("over a frame with PRECEDING or FOLLOWING rows")


def is_whole_partition(call: Call) -> bool:
    if call.window is None or not call.window.HasField("frame_spec"):
        return call.window is not None and not call.window.order_spec
    return call.window.frame_spec.lower.unbounded and call.window.frame_spec.upper.unbounded


def values_of(call: Call, value: Value) -> Value:
    """The array of the values that are not NULL. Over a window, Sail would keep the NULLs."""
    if call.window is not None and isinstance(value.type, AnsiIntervalType):
        # Sail plans the array with the interval's units, and then makes it without them.
        return each(values_of(call, count_of(value)), lambda it: from_count(it, value.type))
    if VariantType() in t.leaves(value.type):  # Sail gives an empty frame another type
        refuse_distances(call)
    listed = call.like("collect_list", ArrayType(value.type), value)
    if call.window is None:
        return listed
    known = without_nulls(listed)
    return sail("coalesce", listed.type, known, _no_values(listed))


def folded(call: Call, number: Value, operator: str, start: Value) -> Value:
    """The operator applied to the values in their order, or NULL if there is none."""

    def fold(listed: Value) -> Value:
        names = ("__assay_total", "__assay_next")
        operands = (variable(name, number.type) for name in names)
        step = function_of(names, sail(operator, number.type, *operands))
        return when(has_any(listed), sail("aggregate", number.type, listed, start, step))

    return shared(values_of(call, number), fold)


def numbered(
    call: Call, order: Sequence[Expression.SortOrder], function: str = "row_number"
) -> Value:
    """Each row's place in its partition."""
    assert call.window is not None
    window = Expression.Window(partition_spec=call.window.partition_spec, order_spec=order)
    count_in_rows(window)
    return replace(call, window=window, distinct=False).like(function, t.INT)


def count_in_rows(window: Expression.Window) -> None:
    """For a function that heeds no frame. Sail cannot make its usual one for every type of key."""
    window.frame_spec.frame_type = window.frame_spec.FRAME_TYPE_ROW
    window.frame_spec.lower.unbounded = window.frame_spec.upper.current_row = True


def by(call: Call, value: Value, *, descending: bool = False) -> Expression.SortOrder:
    """Spark's order of values, in which NULL is the least, at any depth."""
    key = call.column_for(normalized(value))
    return build.ordered(key.expr, descending=descending, nulls_first=not descending)


def backwards(order: Expression.SortOrder) -> Expression.SortOrder:
    rising = order.direction != order.SORT_DIRECTION_DESCENDING
    nulls_last = order.null_ordering == order.SORT_NULLS_LAST
    return build.ordered(order.child, descending=rising, nulls_first=nulls_last)


def has_any(array: Value) -> Value:
    return holds(">", length(array), 0)


def _no_values(listed: Value) -> Value:
    return Value(build.cast(build.call("array"), listed.type), listed.type)
