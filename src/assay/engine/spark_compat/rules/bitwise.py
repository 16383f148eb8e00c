"""Bits of whole numbers."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.value import Value, constant, sail, sail_cast, shared

RULES = Family()


@RULES.rule("& | ^ ~")
def combine(call: Call) -> Value:
    to = t.common(call.types, ansi=call.mode.ansi)
    to = t.INT if to == t.NULL else to
    if to is None or not t.is_integral(to):
        raise call.mismatch()
    operands = [cast(arg, to, call.mode) for arg in call.args]
    if call.name == "~":
        return sail("-", to, constant(-1, to), *operands)
    # Sail folds `x ^ x` to zero even for NULL, unless it cannot see that the sides are the same.
    left, right = operands
    return sail(call.name, to, sail("greatest", to, left), sail("least", to, right))


@RULES.rule("shiftleft << shiftright >> shiftrightunsigned >>>")
def shift(call: Call) -> Value:
    """Only the low bits of the distance count."""
    number, distance = call.args
    to, last = number.type, constant(t.BITS[number.type] - 1, number.type)
    distance = sail("&", to, sail_cast(distance, to), last)
    if call.name in ("shiftleft", "<<"):
        return sail("shiftleft", to, number, distance)
    if call.name in ("shiftright", ">>"):
        return sail("shiftright", to, number, distance)

    def unsigned(distance: Value) -> Value:
        lost = sail("shiftleft", to, constant(-2, to), sail("-", to, last, distance))
        kept = sail("-", to, constant(-1, to), lost)
        return sail("&", to, sail("shiftright", to, number, distance), kept)

    return shared(distance, unsigned)
