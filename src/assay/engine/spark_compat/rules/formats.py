"""Values as formatted text, and numbers read by a format."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import DataType, DecimalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import decimal_format, java_format, number_formats
from assay.engine.spark_compat.rowwise.java_format import Specifier
from assay.engine.spark_compat.rules import binaries, time_text
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.decimals import implied_decimal
from assay.engine.spark_compat.rules.encodings import as_held
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Operand,
    Value,
    first_of,
    holds,
    lit,
    null,
    sail,
    sail_cast,
    sail_try_cast,
    shared,
    when,
)
from assay.errors import CodeError

RULES = Family()

# The bits of what Java's Formatter is given. A date is a count of days there.
_SIZES: dict[DataType, int] = {**t.BITS, t.FLOAT: 32, t.DATE: 32}


@RULES.rule("format_number")
def format_number(call: Call) -> Value:
    function = decimal_format.grouped if call.args[1].type == t.INT else decimal_format.formatted
    return in_python(function, t.STRING, *call.args)


@RULES.rule("format_string printf")
def format_string(call: Call) -> Value:
    pattern, *given = call.args
    values = list(map(as_held, given))
    pieces = java_format.pieces(pattern.constant) if pattern.constant else []
    if pieces and all(isinstance(it, str) or _is_usual(it, values) for it in pieces):
        parts = (it if isinstance(it, str) else _filled(it, values[it.argument]) for it in pieces)
        return sail("concat", t.STRING, *parts)
    fields: list[Operand] = [part for at, it in enumerate(values) for part in (f"c{at}", it)]
    # In a struct, so that a NULL reaches the function.
    together = sail("named_struct", t.NULL, "format", pattern, *fields)
    sizes = tuple(_SIZES.get(value.type, 64) for value in values)
    return in_python(java_format.format_string, t.STRING, together, given=(sizes,))


@RULES.rule("to_number try_to_number")
def to_number(call: Call) -> Value:
    if (pattern := folded(call, 1)) is None:
        return null(DecimalType(10, 0))
    form = number_formats.number_format(pattern)
    if form.precision > t.MAX_DIGITS:
        raise CodeError(f"The format `{pattern}` has more than {t.MAX_DIGITS} digits.")
    to, given = DecimalType(form.precision, form.scale), (pattern, call.name == "to_number")

    def either(text: Value) -> Value:
        digits = sail_cast(sail("translate", t.STRING, text, "$,+", ""), t.STRING)
        slowly = in_python(number_formats.to_number, to, text, given=given)
        return when(holds("rlike", text, form.usual_text()), sail_try_cast(digits, to), slowly)

    return shared(call.args[0], either)


@RULES.rule("to_char to_varchar")
def to_char(call: Call) -> Value:
    value = call.args[0]
    if value.type in t.MOMENTS:
        moment = cast(value, t.TIMESTAMP, call.mode)
        return time_text.RULES["date_format"](
            replace(call, name="date_format", args=[moment, call.args[1]])
        )
    pattern = folded(call, 1)
    if value.type == t.BINARY:
        return _bytes_as_text(call, str(pattern).strip().lower())
    if pattern is None:
        return null(t.STRING)
    number_formats.number_format(pattern)
    number = implied_decimal(value, call.mode)
    return sail("to_char", t.STRING, number, pattern)


def _is_usual(specifier: Specifier, values: Sequence[Value]) -> bool:
    """`%s`, `%d` or such as `%05d`, of text or a whole number."""
    if specifier.argument not in range(len(values)) or specifier.capitals:
        return False
    kind = values[specifier.argument].type
    if specifier.letter == "d":
        return t.is_integral(kind) and specifier.flags == "0" * bool(specifier.width)
    is_bare = not specifier.width and specifier.precision is None
    return specifier.letter == "s" and is_bare and (kind == t.STRING or t.is_integral(kind))


def _filled(specifier: Specifier, value: Value) -> Value:
    def with_zeros(digits: Value) -> Value:
        zeros = sail(
            "repeat",
            t.STRING,
            "0",
            sail("-", t.INT, specifier.width, sail("length", t.INT, digits)),
        )
        negative = sail("concat", t.STRING, "-", zeros, sail("substr", t.STRING, digits, 2))
        return when(
            holds("startswith", digits, "-"), negative, sail("concat", t.STRING, zeros, digits)
        )

    text = sail_cast(value, t.STRING)
    return first_of(
        shared(text, with_zeros) if specifier.width else text, lit("null".rjust(specifier.width))
    )


def _bytes_as_text(call: Call, form: str) -> Value:
    if form == "base64":
        return binaries.base64(call)
    if form == "hex":
        return sail("hex", t.STRING, call.args[0])
    if form == "utf-8":
        return binaries.decoded(call.args[0], lit(form))
    raise CodeError(f"`{call.name}` has no format `{form}`.", hint="Use base64, hex or utf-8.")
