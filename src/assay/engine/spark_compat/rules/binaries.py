"""Bytes to text and back: character sets, Base64 and hexadecimal digits."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import binaries
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.times.checks import or_failure
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    holds,
    null,
    sail,
    sail_cast,
    shared,
    when,
)
from assay.errors import CodeError

RULES = Family()

# Sail also wants the bits after the last byte to be zero.
_USUAL_BASE64 = (
    "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$"
)


@RULES.rule("encode")
def encode(call: Call) -> Value:
    text, charset = call.args
    if _is_utf8(charset):
        return sail_cast(text, t.BINARY)
    return in_python(binaries.encode, t.BINARY, text, charset)


def decoded(data: Value, charset: Value) -> Value:
    if not _is_utf8(charset):
        return in_python(binaries.decode, t.STRING, data, charset)
    return or_failure([data], _as_utf8, "[MALFORMED_CHARACTER_CODING] A value is not UTF-8.")


@RULES.rule("is_valid_utf8")
def is_valid_utf8(call: Call) -> Value:
    return shared(call.args[0], lambda it: when(holds("isnotnull", it), holds(call.name, it)))


@RULES.rule("base64")
def base64(call: Call) -> Value:
    """In lines of 76 characters."""
    encoded = sail_cast(sail("base64", t.STRING, call.args[0]), t.STRING)
    return sail(
        "rtrim", t.STRING, "\r\n", sail("regexp_replace", t.STRING, encoded, ".{76}", "$0\r\n")
    )


@RULES.rule("unbase64")
def unbase64(call: Call) -> Value:
    return _from_base64(call.args[0], checked=False)


@RULES.rule("to_binary try_to_binary")
def to_binary(call: Call) -> Value:
    text, is_tried = call.args[0], call.name == "try_to_binary"
    name = folded(call, 1) if len(call.args) == 2 else "hex"
    form = name and name.lower()
    if form in ("utf-8", "utf8"):
        return sail_cast(text, t.BINARY)
    if form not in ("hex", "base64"):
        if form is None or is_tried:
            return null(t.BINARY)
        raise CodeError(f"`to_binary` has no format `{name}`.", hint="Use hex, base64 or utf-8.")

    def read(text: Value) -> Value:
        return sail("unhex", t.BINARY, text) if form == "hex" else _from_base64(text, checked=True)

    if is_tried:
        return read(text)
    return or_failure([text], read, f"[CONVERSION_INVALID_INPUT] A value is not {form}.")


@RULES.rule("try_validate_utf8")
def valid_text(call: Call) -> Value:
    return _as_utf8(call.args[0])


def _as_utf8(data: Value) -> Value:
    """Sail makes a cast of it, which it drops beside a literal unless `greatest` hides it."""
    return sail("greatest", t.STRING, sail("try_validate_utf8", t.STRING, data))


def _from_base64(text: Value, *, checked: bool) -> Value:
    def either(text: Value) -> Value:
        slowly = in_python(
            binaries.checked_unbase64 if checked else binaries.unbase64, t.BINARY, text
        )
        return when(holds("rlike", text, _USUAL_BASE64), sail("unbase64", t.BINARY, text), slowly)

    return shared(text, either)


def _is_utf8(charset: Value) -> bool:
    return str(charset.constant).upper() == "UTF-8"
