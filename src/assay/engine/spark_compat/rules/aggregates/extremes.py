"""The least and the greatest value, and the row that holds it."""

import math

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import groups
from assay.engine.spark_compat.rules.aggregates.frames import (
    backwards,
    by,
    has_any,
    numbered,
    values_of,
)
from assay.engine.spark_compat.rules.arithmetic import with_plain_nan
from assay.engine.spark_compat.rules.nested.containers import normalized, struct_of
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    each,
    field_of,
    holds,
    sail,
    shared,
    when,
)

RULES = Family()


@RULES.rule("min max")
def extreme(call: Call) -> Value:
    """NaN is the greatest float. Sail may skip it, and loses a lone infinity."""
    (value,) = call.args
    is_max = call.name == "max"
    if t.is_nested(value.type):  # Sail misplaces NULL members, except when it sorts
        if call.window is not None:
            return _by_rank(call, value, value, is_max)
        ordered = sail("sort_array", ArrayType(value.type), values_of(call, value), not is_max)
        return sail("get", value.type, ordered, 0)
    if value.type not in t.FLOATS or call.window is not None:
        return call.having(with_plain_nan(value)).native(value.type)
    nan, start = (constant(it, value.type) for it in (math.nan, -math.inf if is_max else math.inf))
    ordinary = sail("nanvl", value.type, value, start)
    return when(
        *(call.like("bool_or" if is_max else "bool_and", t.BOOLEAN, holds("isnan", value)), nan),
        *(call.like("bool_and", t.BOOLEAN, holds("==", ordinary, start)), start),
        call.having(ordinary).native(value.type),
    )


@RULES.rule("min_by max_by")
def at_extreme(call: Call) -> Value:
    """Rows whose key is NULL are skipped. Of rows with equal keys, the last one wins."""
    value, key, *most = call.args
    is_max = call.name == "max_by"
    if not most and call.window is not None:
        return _by_rank(call, value, key, is_max)
    if not most and not t.is_nested(key.type):
        return call.having(value, _untied(call, key, is_max)).native(value.type)

    def pick(rows: Value) -> Value:
        keys = each(rows, lambda row: field_of(row, "key", key.type))
        places = in_python(groups.by_rank, ArrayType(t.INT), keys, given=(is_max,))
        values = each(rows, lambda row: field_of(row, "value", value.type))
        if not most:
            return sail("get", value.type, values, sail("get", t.INT, places, 0))
        first = sail("slice", places.type, places, 1, most[0])
        return when(has_any(rows), each(first, lambda at: sail("get", value.type, values, at)))

    return shared(values_of(call, when(holds("isnotnull", key), _keyed(key, value))), pick)


def _by_rank(call: Call, value: Value, key: Value, is_max: bool) -> Value:
    """Over a window, the rows are ranked first, and the frame then need only keep its best one."""
    assert call.window is not None
    latest_first = map(backwards, call.window.order_spec)
    rank = numbered(call, [by(call, key, descending=is_max), *latest_first])
    row = when(holds("isnotnull", key), _keyed(rank, value))
    best = call.like("min", row.type, row)
    return when(holds("isnotnull", best), field_of(best, "value", value.type))


def _untied(call: Call, key: Value, is_max: bool) -> Value:
    """Of equal keys, Sail would take the first."""
    assert call.beforehand is not None
    row = call.beforehand.column_for(sail("monotonically_increasing_id", t.LONG))
    later = row if is_max else sail("negative", t.LONG, row)
    return when(holds("isnotnull", key), _keyed(normalized(key), later))


def _keyed(key: Value, value: Value) -> Value:
    return struct_of([("key", key), ("value", value)])
