"""Casts from one kind of number to another, to text and to bytes."""

from pyspark.sql.types import DataType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.rowwise import numbers
from assay.engine.spark_compat.rules.casts_from_text import from_text
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    first_of,
    holds,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)

_EXACT_DIGITS = 15  # that a double always holds


def between_numbers(number: Value, to: DataType, mode: Mode) -> Value:
    """With ANSI on, NULL where the number does not fit."""
    source = number.type
    if isinstance(to, DecimalType):
        if source in t.FLOATS:  # Spark rounds the printed digits, not the binary value
            return from_text(sail_cast(sail_cast(number, t.DOUBLE), t.STRING), to, mode)
        return sail_try_cast(number, to)
    if to in t.FLOATS:
        if isinstance(source, DecimalType) and (to == t.FLOAT or source.precision > _EXACT_DIGITS):
            number = sail_cast(number, t.STRING)  # Sail would round twice
        return sail_cast(number, to)
    if t.is_integral(source) and t.BITS[source] <= t.BITS[to]:
        return sail_cast(number, to)
    if mode.ansi:
        return sail_try_cast(number, to)
    if source in t.FLOATS:
        return narrowed(_saturated(number, t.LONG if to == t.LONG else t.INT), to)
    return narrowed(_whole_part(number) if isinstance(source, DecimalType) else number, to)


def narrowed(whole: Value, to: DataType) -> Value:
    """Keep the low bits, as Java does."""
    if whole.type == to:
        return whole
    half = 1 << (t.BITS[to] - 1)
    low = sail("&", t.LONG, sail_cast(whole, t.LONG), 2 * half - 1)
    return sail_cast(sail("-", t.LONG, sail("^", t.LONG, low, half), half), to)


def number_as_text(number: Value, mode: Mode) -> Value:
    source = number.type
    if source in t.FLOATS:
        # Sail prints a float in Java's way only when it is inside an array.
        listed = sail_cast(sail("array", t.STRING, number), t.STRING)
        return sail("nullif", t.STRING, sail("btrim", t.STRING, listed, "[]"), "NULL")
    if isinstance(source, DecimalType) and source.scale > 6 and not mode.ansi:

        def printed(number: Value) -> Value:
            plain = sail_cast(number, t.STRING)
            tiny = holds("rlike", plain, r"^-?0\.000000")
            # Python and Java switch to an exponent at the same point.
            return when(tiny, in_python(str, t.STRING, number), plain)

        return shared(number, printed)
    return sail_cast(number, t.STRING)


def whole_as_bytes(whole: Value) -> Value:
    """The high byte comes first."""
    digits = sail("lpad", t.STRING, sail("hex", t.STRING, sail_cast(whole, t.LONG)), 16, "0")
    low = sail_cast(sail("right", t.STRING, digits, t.BITS[whole.type] // 4), t.STRING)
    return sail("unhex", t.BINARY, low)


def _saturated(number: Value, to: DataType) -> Value:
    """A float out of range becomes the nearest end of the range, and NaN becomes 0."""
    half = 1 << (t.BITS[to] - 1)

    def convert(number: Value) -> Value:
        return first_of(
            sail_try_cast(number, to),
            when(
                *(holds("isnan", number), constant(0, to)),
                *(holds(">", number, 0.0), constant(half - 1, to)),
                *(holds("<", number, 0.0), constant(-half, to)),
            ),
        )

    return shared(number, convert)


def _whole_part(decimal: Value) -> Value:
    source = t.as_decimal(decimal.type)
    if source.precision - source.scale < 19:
        return sail_try_cast(decimal, t.LONG)
    return shared(
        decimal,
        lambda number: first_of(
            sail_try_cast(number, t.LONG),
            when(holds("isnotnull", number), in_python(numbers.wrap, t.LONG, number, given=(64,))),
        ),
    )
