"""Percentiles. Sail's own do not take NaN for the greatest value, and estimate otherwise."""

from collections.abc import Callable
from functools import partial

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.aggregates.frames import (
    by,
    has_any,
    is_whole_partition,
    numbered,
    values_of,
)
from assay.engine.spark_compat.rules.arithmetic import with_plain_nan
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.nested.containers import length, normalized
from assay.engine.spark_compat.rules.times.counts import count_of, from_count
from assay.engine.spark_compat.value import (
    Value,
    each,
    failure,
    holds,
    lit,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()

# Given the number of values, the value at a place from 0, and the fraction.
_Pick = Callable[[Value, Callable[[Value], Value], Value], Value]


@RULES.rule("percentile_approx approx_percentile")
def approximate_percentile(call: Call) -> Value:
    """Spark gives one of the values, and Sail a mean of two. This gives the exact one."""
    number, fraction = call.args[:2]

    def pick(count: Value, at: Callable[[Value], Value], fraction: Value) -> Value:
        rank = sail("ceil", t.LONG, sail("*", t.DOUBLE, fraction, count))
        return at(sail("greatest", t.LONG, sail("-", t.LONG, rank, 1), 0))

    return _from_sorted(call, number, fraction, pick)


@RULES.rule("median percentile")
def exact_percentile(call: Call) -> Value:
    number, fraction, *weights = call.args if call.name == "percentile" else (*call.args, lit(0.5))
    if t.is_interval(number.type):
        counts = exact_percentile(call.having(count_of(number), *call.args[1:]))
        to = partial(from_count, to=type(number.type)())
        return each(counts, to) if isinstance(counts.type, ArrayType) else to(counts)
    number = cast(number, t.DOUBLE, call.mode)
    if not weights or weights[0].constant == 1:
        return _from_sorted(call, number, fraction, _interpolated)
    negative = failure("[NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION] A frequency is negative.", t.INT)
    times = when(holds("<", weights[0], 0), negative, sail_cast(weights[0], t.INT))
    copies = when(
        holds("isnotnull", number), sail("array_repeat", ArrayType(t.DOUBLE), number, times)
    )
    listed = sail("flatten", copies.type, values_of(call, copies))
    return _from_array(listed, fraction, _interpolated)


def _interpolated(count: Value, at: Callable[[Value], Value], fraction: Value) -> Value:
    place = sail("*", t.DOUBLE, fraction, sail("-", t.LONG, count, 1))
    below, above = (sail(name, t.LONG, place) for name in ("floor", "ceil"))
    low, high = at(below), at(above)
    from_low = sail("*", t.DOUBLE, sail("-", t.DOUBLE, above, place), low)
    from_high = sail("*", t.DOUBLE, sail("-", t.DOUBLE, place, below), high)
    between = with_plain_nan(sail("+", t.DOUBLE, from_low, from_high))
    return when(holds("==", low, high), low, between)


def _from_sorted(call: Call, number: Value, fractions: Value, pick: _Pick) -> Value:
    number = normalized(number) if call.distinct else with_plain_nan(number)
    if is_whole_partition(call) and not isinstance(fractions.type, ArrayType):
        return _from_ranks(call, number, fractions, pick)
    return _from_array(values_of(call, number), fractions, pick)


def _from_ranks(call: Call, number: Value, fraction: Value, pick: _Pick) -> Value:
    """An array of the partition's values for each of its rows would take memory by the square."""
    rank, count = numbered(call, [by(call, number)]), call.like("count", t.LONG, number)
    skipped = call.like("count", t.LONG, when(holds("isnull", number), True))  # NULLs rank first

    def at(place: Value) -> Value:
        wanted = sail("+", t.LONG, sail("+", t.LONG, place, skipped), 1)
        return call.like("first", number.type, when(holds("==", rank, wanted), number), True)

    return pick(count, at, sail_cast(fraction, t.DOUBLE))


def _from_array(listed: Value, fractions: Value, pick: _Pick) -> Value:
    assert isinstance(listed.type, ArrayType)
    element = listed.type.elementType

    def picks(ordered: Value) -> Value:
        def one(fraction: Value) -> Value:
            share = sail_cast(fraction, t.DOUBLE)
            return pick(length(ordered), lambda at: sail("get", element, ordered, at), share)

        several = isinstance(fractions.type, ArrayType)
        return when(has_any(ordered), each(fractions, one) if several else one(fractions))

    return shared(sail("sort_array", listed.type, listed), picks)
