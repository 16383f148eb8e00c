"""Counts, and the aggregates of booleans."""

from dataclasses import replace
from functools import partial, reduce

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.aggregates.frames import slides, values_of
from assay.engine.spark_compat.rules.nested.containers import length, normalized, struct_of
from assay.engine.spark_compat.slow_path import as_varying
from assay.engine.spark_compat.value import Value, holds, sail, sail_cast, when

RULES = Family()

_ESTIMATED = (t.INT, t.LONG, t.STRING, t.BINARY)


@RULES.rule("count")
def count(call: Call) -> Value:
    """It counts the rows in which no argument is NULL."""
    args = list(map(normalized, call.args)) if call.distinct else call.args
    if len(args) == 1 and call.distinct and call.window is None and call.beforehand:
        # Sail would answer from its statistics, in which a constant NULL counts as a value.
        return call.like("count", t.LONG, call.beforehand.column_for(as_varying(args[0])))
    if len(args) == 1:
        return call.like("count", t.LONG, *args)
    known = reduce(partial(holds, "and"), (holds("isnotnull", arg) for arg in args))
    row = struct_of([(f"c{at}", arg) for at, arg in enumerate(args)]) if call.distinct else True
    return call.like("count", t.LONG, when(known, row))


@RULES.rule("approx_count_distinct")
def estimate_distinct(call: Call) -> Value:
    """Sail estimates only a few types, and takes no bound on the error."""
    value = normalized(call.args[0])
    if slides(call):
        listed = values_of(call, value)
        return sail_cast(length(sail("array_distinct", listed.type, listed)), t.LONG)
    if value.type in _ESTIMATED and len(call.args) == 1:
        return replace(call, distinct=False).like("approx_count_distinct", t.LONG, value)
    return replace(call, distinct=True).like("count", t.LONG, value)


@RULES.rule("any some bool_or every bool_and")
def any_or_all(call: Call) -> Value:
    """Rows can leave a frame's `min` and `max`, but not its `bool_and` and `bool_or`."""
    name = "min" if call.name in ("every", "bool_and") else "max"
    return call.like(name, t.BOOLEAN, *call.args) if slides(call) else call.native(t.BOOLEAN)
