"""round, bround, rint, ceil and floor."""

from dataclasses import replace
from decimal import Decimal

from pyspark.sql.types import DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import numbers
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.decimals import calculate, implied_decimal
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    holds,
    null,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)

RULES = Family()


@RULES.rule("round bround")
def round_to_places(call: Call) -> Value:
    number, places = call.args[0], _places(call)
    if places is None:
        return null(round_to_places(call.having(number)).type)
    to_even, source = call.name == "bround", number.type
    if isinstance(source, DecimalType):
        return _round_decimal(number, source, places, to_even)
    if source in t.FLOATS:
        return sail_cast(_round_double(sail_cast(number, t.DOUBLE), places, to_even), source)
    if places >= 0:
        return sail_cast(number, source)
    given = (places, to_even, t.BITS[source], call.mode.ansi)
    return in_python(numbers.round_whole, source, number, given=given)


@RULES.rule("ceil ceiling floor")
def round_to_whole(call: Call) -> Value:
    number = call.args[0]
    if len(call.args) == 2:
        return _round_toward(call, implied_decimal(number, call.mode), folded(call, 1))
    if isinstance(number.type, DecimalType):
        return _round_toward(call, number, 0)
    if t.is_integral(number.type):
        return sail_cast(number, t.LONG)

    def adjust(number: Value, whole: Value) -> Value:
        sign, step = ("<", -1) if call.name == "floor" else (">", 1)
        has_fraction = holds("<", sail("abs", t.DOUBLE, number), 2.0**53)
        beyond = holds("and", has_fraction, holds(sign, number, sail_cast(whole, t.DOUBLE)))
        return when(beyond, sail("+", t.LONG, whole, step), whole)

    lenient = replace(call.mode, ansi=False)
    return shared(
        sail_cast(number, t.DOUBLE),
        lambda it: shared(cast(it, t.LONG, lenient), lambda whole: adjust(it, whole)),
    )


@RULES.rule("rint")
def round_to_even(call: Call) -> Value:
    return in_python(numbers.nearest_whole, t.DOUBLE, call.args[0])


def _places(call: Call) -> int | None:
    places = folded(call, 1) if len(call.args) == 2 else 0
    if isinstance(places, str):
        return numbers.parse_whole(places, 32, call.mode.ansi)
    return None if places is None else numbers.wrap(places, 32)


def _rounded_type(source: DecimalType, places: int) -> DecimalType:
    whole = source.precision - source.scale + 1
    scale = max(min(source.scale, places), 0)
    precision = max(whole, 1 - places) if places < 0 else whole + scale
    return DecimalType(min(precision, t.MAX_DIGITS), scale)


def _round_decimal(number: Value, source: DecimalType, places: int, to_even: bool) -> Value:
    to = _rounded_type(source, places)
    if to_even or places < 0:
        given = (min(places, source.scale), to_even)
        return in_python(numbers.round_decimal, to, number, given=given)
    return sail_try_cast(number, to)


def _round_toward(call: Call, number: Value, places: int | None) -> Value:
    """A decimal, rounded up by `ceil` or down by `floor`."""
    if places is None:
        raise call.mismatch()
    source, up = t.as_decimal(number.type), call.name != "floor"
    to = source if len(call.args) == 1 and not source.scale else _rounded_type(source, places)
    if places >= source.scale:
        return sail_cast(number, to)
    if places < 0:
        return in_python(numbers.round_toward, to, number, given=(places, up))
    step = constant(Decimal(1 if up else -1).scaleb(-places), DecimalType(places + 1, places))

    def adjust(number: Value) -> Value:
        nearest = sail_try_cast(number, to)
        wide = DecimalType(source.precision + 1, source.scale)
        short = holds("<" if up else ">", sail_cast(nearest, wide), sail_cast(number, wide))
        return when(short, calculate("+", nearest, step, to), nearest)

    return shared(number, adjust)


def _round_double(number: Value, places: int, to_even: bool) -> Value:
    def slowly(number: Value) -> Value:
        return in_python(numbers.round_float, t.DOUBLE, number, given=(places, to_even))

    if to_even or not 0 <= places <= 15:
        return slowly(number)
    unit = float(10**places)

    def rounded(number: Value) -> Value:
        # The printed digits reach a tie just when the double reaches the tie's nearest double.
        size = sail("abs", t.DOUBLE, number)
        steps = sail_cast(sail_try_cast(sail("*", t.DOUBLE, size, unit), t.LONG), t.DOUBLE)
        tie = sail("/", t.DOUBLE, sail("+", t.DOUBLE, steps, 0.5), unit)
        nearest = sail("+", t.DOUBLE, steps, sail_cast(holds(">=", size, tie), t.DOUBLE))
        signed = sail(
            "*", t.DOUBLE, sail("/", t.DOUBLE, nearest, unit), sail("sign", t.DOUBLE, number)
        )
        return when(
            *(holds("<", size, 1e14 / unit), sail("+", t.DOUBLE, signed, 0.0)),
            *(holds("isnotnull", number), slowly(number)),
        )

    return shared(number, rounded)
