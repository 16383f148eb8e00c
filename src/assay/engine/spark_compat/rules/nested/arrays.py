"""Making arrays, and cutting and joining them."""

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.casts import unified
from assay.engine.spark_compat.rules.nested.array_search import with_common_element
from assay.engine.spark_compat.rules.nested.containers import (
    all_shared,
    copied,
    length,
    nullable,
    without_nulls,
)
from assay.engine.spark_compat.slow_path import for_each_row
from assay.engine.spark_compat.value import (
    Value,
    failure,
    holds,
    null,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()

_MAX_LENGTH = 2**31 - 16
_TOO_LONG = "[COLLECTION_SIZE_LIMIT_EXCEEDED] `array_insert` would make too long an array."
_BAD_SLICE = "[INVALID_PARAMETER_VALUE] `slice` counts from 1, and takes no negative length."


@RULES.rule("array")
def array(call: Call) -> Value:
    if not call.args:
        return call.native()
    elements = unified(call, call.args)
    made = sail("array", ArrayType(elements[0].type), *map(nullable, elements))
    # A lambda over it fails if Sail's optimizer later finds that an element cannot be NULL.
    return nullable(made) if any(it.nodes > 1 for it in elements) else made


@RULES.rule("array_append array_prepend")
def add(call: Call) -> Value:
    owner, element = with_common_element(call, *call.args)
    return shared(owner, lambda it: sail(call.name, owner.type, it, element))


@RULES.rule("array_insert")
def insert(call: Call) -> Value:
    owner, element = with_common_element(call, call.args[0], call.args[2])

    def inserted(owner: Value, position: Value, element: Value) -> Value:
        fits = holds("<=", sail("abs", t.LONG, sail_cast(position, t.LONG)), _MAX_LENGTH)
        known = holds("and", holds("isnotnull", owner), holds("isnotnull", position))
        return when(
            *(fits, sail(call.name, owner.type, owner, position, element)),
            *(known, failure(_TOO_LONG, owner.type)),
        )

    return all_shared([owner, call.args[1], element], inserted)


@RULES.rule("array_compact")
def compact(call: Call) -> Value:
    """Sail's own misreads an array that is a slice of a batch."""
    return without_nulls(call.args[0])


@RULES.rule("shuffle")
def shuffle(call: Call) -> Value:
    """Sail takes no seed, would shuffle a constant once for all rows, and panics on only NULLs."""

    def shuffled(array: Value) -> Value:
        return when(holds("isnotnull", array), copied(sail(call.name, array.type, array)))

    array = call.args[0]
    return shared(for_each_row(array) if array.is_constant else array, shuffled)


@RULES.rule("slice")
def cut(call: Call) -> Value:
    owner, start, count = call.args
    if (start.constant or 0) > 0 and (count.constant or 0) > 0:
        return call.native(owner.type)

    def part(owner: Value, start: Value, count: Value) -> Value:
        size = sail_cast(length(owner), t.LONG)
        past_end = sail("+", t.LONG, size, 1)
        from_end = sail("+", t.LONG, past_end, start)
        first = when(
            *(holds("==", count, 0), past_end),
            *(holds(">", start, 0), sail_cast(start, t.LONG)),
            *(holds(">", from_end, 0), from_end),
            past_end,
        )
        unknown = holds("isnull", sail("+", t.LONG, from_end, count))
        return when(
            *(unknown, null(owner.type)),
            *(holds("==", start, 0), failure(_BAD_SLICE, owner.type)),
            *(holds("<", count, 0), failure(_BAD_SLICE, owner.type)),
            sail("slice", owner.type, owner, first, sail("greatest", t.INT, count, 1)),
        )

    return all_shared([nullable(owner), start, count], part)


@RULES.rule("array_join")
def join(call: Call) -> Value:
    if all(isinstance(it.constant, str) for it in call.args[1:]):
        return call.native(t.STRING)

    def joined(*marks: Value) -> Value:
        known = holds("isnotnull", sail("concat", t.STRING, *marks))
        return when(known, sail("array_join", t.STRING, call.args[0], *marks))

    return all_shared(call.args[1:], joined)
