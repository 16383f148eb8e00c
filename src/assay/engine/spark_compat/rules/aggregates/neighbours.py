"""Functions that take the value of a row nearby."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.value import Value, holds, lit, null, when

RULES = Family()


@RULES.rule("lag lead")
def neighbour(call: Call) -> Value:
    """Sail takes only a literal for the default, which Spark computes from the current row."""
    value, offset, default = *call.args, *(lit(1), null(t.NULL))[len(call.args) - 1 :]
    if (rows := folded(call.having(offset), 0)) is None:
        return null(value.type)
    found = call.like(call.name, value.type, value, rows)
    if default.type == t.NULL:
        return found
    is_there = holds("isnotnull", call.like(call.name, t.BOOLEAN, True, rows))
    return when(is_there, found, cast(default, value.type, call.mode))
