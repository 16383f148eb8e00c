"""Casts, written or implied. Every rule that changes a value's type comes through here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql.types import AnsiIntervalType, DataType, DecimalType, TimeType, VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family, Mode
from assay.engine.spark_compat.rules.cast_pairs import is_listed, require_compared, sql_name
from assay.engine.spark_compat.rules.casts_from_text import from_text
from assay.engine.spark_compat.rules.casts_of_intervals import from_interval, number_as_interval
from assay.engine.spark_compat.rules.casts_of_nested import from_nested
from assay.engine.spark_compat.rules.casts_of_numbers import (
    between_numbers,
    number_as_text,
    whole_as_bytes,
)
from assay.engine.spark_compat.rules.casts_of_times import (
    from_moment,
    from_time,
    seconds_as_timestamp,
)
from assay.engine.spark_compat.rules.casts_of_variants import cast_variant
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.rules.times.counts import Counted, from_count
from assay.engine.spark_compat.value import Value, holds, null, sail, sail_cast, sail_try_cast

RULES = Family()

_NAMED: dict[str, DataType] = {
    "bigint": t.LONG, "binary": t.BINARY, "boolean": t.BOOLEAN, "date": t.DATE,
    "decimal": DecimalType(10, 0), "double": t.DOUBLE, "float": t.FLOAT, "int": t.INT,
    "smallint": t.SHORT, "string": t.STRING, "time": t.TIME, "timestamp": t.TIMESTAMP,
    "tinyint": t.BYTE,
}  # fmt: skip


@RULES.rule(" ".join(_NAMED))
def cast_by_function(call: Call) -> Value:
    (value,) = call.args
    made = cast(value, _NAMED[call.name], call.mode)
    return sail_cast(value, value.type) if made is value else made


def cast(value: Value, to: DataType, mode: Mode) -> Value:
    source = value.type
    if t.same(source, to):
        return value
    require_compared(source, to, ansi=mode.ansi)
    if _has_variant(source, to):
        return cast_variant(value, to, mode, False)
    if t.is_nested(source):
        return from_nested(value, to, partial(cast, mode=mode))
    if not _may_fail(source, to, mode):
        return _converted(value, to, mode, lenient=False)
    convert = partial(_converted, to=to, mode=mode, lenient=True)
    if value.constant is not None and _is_known(made := convert(value)):
        return made
    message = f"[CAST_INVALID_INPUT] A {sql_name(source)} value is not a valid {sql_name(to)}. "
    return or_failure([value], convert, message + "Use try_cast to get NULL in its place.")


def try_cast(value: Value, to: DataType, mode: Mode) -> Value:
    """As strict as a cast with ANSI on, with NULL in place of its errors."""
    if t.same(value.type, to):
        return value
    require_compared(value.type, to, ansi=not t.is_nested(value.type))
    if _has_variant(value.type, to):
        return cast_variant(value, to, mode, True)
    if t.is_nested(value.type):
        return from_nested(value, to, partial(_try_member, mode=mode))
    return _converted(value, to, replace(mode, ansi=True), lenient=True)


def _try_member(member: Value, to: DataType, mode: Mode) -> Value:
    """Inside a nested value, Spark also takes the pairs that only a cast with ANSI off takes."""
    if t.is_nested(member.type) or is_listed(member.type, to, True):
        return try_cast(member, to, mode)
    return cast(member, to, replace(mode, ansi=False))


def unified(call: Call, values: Sequence[Value]) -> list[Value]:
    """The values, cast to their common type."""
    to = t.common((value.type for value in values), ansi=call.mode.ansi)
    if to is None:
        raise call.mismatch()
    return [cast(value, to, call.mode) for value in values]


def _is_known(value: Value) -> bool:
    """Whether it has been worked out already, and is not NULL."""
    if isinstance(value, Counted):
        return value.count.constant is not None
    return value.expr.cast.expr.HasField("literal") and not (
        value.expr.cast.expr.literal.HasField("null") or value.expr.cast.eval_mode
    )


def _has_variant(source: DataType, to: DataType) -> bool:
    return source != t.NULL and VariantType() in (source, to)


def _may_fail(source: DataType, to: DataType, mode: Mode) -> bool:
    """Whether Spark fails where `_converted` gives NULL. With intervals it does so in any mode."""
    if source == t.NULL or to in (t.STRING, t.BINARY, t.CALENDAR_INTERVAL):
        return False
    if isinstance(source, AnsiIntervalType) != isinstance(to, AnsiIntervalType):
        return True
    if not mode.ansi:
        return False
    if source == t.STRING or (source in t.FLOATS and to == t.TIMESTAMP):
        return True
    widens = t.is_number(source) and t.common([source, to], ansi=False) == to
    return t.is_number(to) and to not in t.FLOATS and not (widens and _has_room(source, to))


def _has_room(source: DataType, to: DataType) -> bool:
    """The common type of two decimals may round one of them up, into a digit that it lacks."""
    return not isinstance(source, DecimalType) or source.scale <= t.as_decimal(to).scale


def _converted(value: Value, to: DataType, mode: Mode, lenient: bool) -> Value:
    """NULL where the value has no counterpart in the type."""
    source = value.type
    if source == t.NULL:
        # `raise_error` has this type too, and must still run.
        return null(to) if value.is_literal else sail_cast(value, to)
    if source == t.STRING:
        return from_text(value, to, mode)
    if t.is_number(source):
        return _from_number(value, to, mode)
    if source in t.MOMENTS:
        return from_moment(value, to, mode, lenient)
    if t.is_interval(source):
        return from_interval(value, to)
    if isinstance(source, TimeType):
        return from_time(value, to)
    if to == t.STRING:  # from a boolean, or from bytes
        return sail_cast(value, to)
    number = sail_cast(value, t.LONG)
    return from_count(number, to) if to == t.TIMESTAMP else sail_try_cast(number, to)


def _from_number(number: Value, to: DataType, mode: Mode) -> Value:
    if t.is_number(to):
        return between_numbers(number, to, mode)
    if to == t.STRING:
        return number_as_text(number, mode)
    if to == t.BOOLEAN:  # adding zero takes the sign off -0.0, which Sail tells from 0.0
        return holds("!=", sail("+", t.DOUBLE, sail_cast(number, t.DOUBLE), 0.0), 0.0)
    if to == t.TIMESTAMP:
        return seconds_as_timestamp(number, mode)
    return whole_as_bytes(number) if to == t.BINARY else number_as_interval(number, to)
