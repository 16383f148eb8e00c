"""The type INTERVAL with no units, which holds months, days and microseconds apart."""

from collections.abc import Callable
from typing import Any

from pyspark.sql.types import ArrayType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.calendar import MICROS
from assay.engine.spark_compat.rules.times.checks import within
from assay.engine.spark_compat.rules.times.counts import plain, resized
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, failure, holds, sail, sail_cast, shared, when
from assay.errors import NOT_SUPPORTED

_HOUR = MICROS["hour"]
_LONGEST = 2**63 // 1000 - _HOUR  # Arrow counts nanoseconds


class _Assembled(Value):
    def __init__(self, made: Value, parts: tuple[Value, Value, Value]) -> None:
        super().__init__(made.expr, made.type, [made])
        self.parts = parts


def calendar_interval(months: Value, days: Value, micros: Value) -> Value:
    """NULL if any part is."""
    months, days = resized(months, t.INT), resized(days, t.INT)

    def build(micros: Value) -> Value:
        message = f"{NOT_SUPPORTED}An INTERVAL whose hours exceed 292 years is not supported."
        too_long = holds("not", within(micros, -_LONGEST, _LONGEST))
        hours = when(too_long, failure(message, t.LONG), plain("div", micros, _HOUR))
        seconds = sail("/", t.DOUBLE, plain("%", micros, _HOUR), 1e6)
        fields = (0, months, 0, days, resized(hours, t.INT), 0, seconds)
        return sail("make_interval", t.CALENDAR_INTERVAL, *fields)

    return _Assembled(shared(micros, build), (months, days, micros))


def from_list(slowly: Callable[..., Any], *args: Value, given: tuple[Any, ...] = ()) -> Value:
    """From a Python function that gives the three parts."""

    def build(parts: Value) -> Value:
        return calendar_interval(*(sail("get", t.LONG, parts, at) for at in range(3)))

    return shared(in_python(slowly, ArrayType(t.LONG), *args, given=given), build)


def with_parts(interval: Value, use: Callable[[Value, Value, Value], Value]) -> Value:
    """`use(months, days, micros)`. If the interval is NULL, then so is one of them at least."""
    if isinstance(interval, _Assembled):
        return use(*interval.parts)

    def take_apart(interval: Value) -> Value:
        years, months, days, hours, minutes = (
            sail_cast(sail("date_part", t.INT, unit, interval), t.LONG)
            for unit in ("year", "month", "day", "hour", "minute")
        )
        seconds = sail("date_part", DecimalType(8, 6), "second", interval)
        whole = plain("*", plain("+", plain("*", hours, 60), minutes), MICROS["minute"])
        micros = plain("+", whole, micros_in(seconds))
        return use(plain("+", plain("*", years, 12), months), days, micros)

    return shared(interval, take_apart)


def micros_in(seconds: Value) -> Value:
    """Of a decimal with six places, and at most 18 digits."""
    return sail_cast(sail("*", DecimalType(29, 6), seconds, MICROS["second"]), t.LONG)
