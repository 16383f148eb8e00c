"""Values as hashes and digits."""

from pyspark.sql.types import (
    CalendarIntervalType,
    DecimalType,
    StructType,
    TimeType,
    VariantType,
    YearMonthIntervalType,
)

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import texts
from assay.engine.spark_compat.rowwise.hashed import hashed_type, hashed_value, is_hashed_otherwise
from assay.engine.spark_compat.rowwise.murmur import murmur
from assay.engine.spark_compat.rules.nested.containers import normalized, struct_of
from assay.engine.spark_compat.rules.times.counts import count_of
from assay.engine.spark_compat.slow_path import in_python, varying_zero
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    field_of,
    holds,
    null,
    sail,
    sail_cast,
    shared,
    when,
)
from assay.logical import tree
from assay.logical.schemas import map_leaves

RULES = Family()

_SHA2_BITS = (0, 224, 256, 384, 512)


@RULES.rule("hash xxhash64")
def hash_of(call: Call) -> Value:
    values = [as_held(leaf) for value in call.args for leaf in _leaves(value)]
    for kind in (leaf for value in values for leaf in t.leaves(value.type)):
        if isinstance(kind, CalendarIntervalType | TimeType | VariantType | YearMonthIntervalType):
            raise call.refusal(
                f"of {kind.simpleString().upper()} in this place", "Cast it to STRING."
            )
    if call.name == "xxhash64":
        return call.having(*_with_a_column(list(map(_hashed, values)))).native(t.LONG)
    if any(t.is_nested(value.type) for value in values):  # which Sail's `hash` does not take
        row = struct_of([(f"c{at}", value) for at, value in enumerate(values)])
        return in_python(murmur, t.INT, row, given=(row.type,))
    return call.having(*map(_hashed, values)).native(t.INT)


def _hashed(value: Value) -> Value:
    """In a form that Sail hashes as Spark hashes the value."""
    kind = value.type
    if is_hashed_otherwise(kind):
        value = in_python(hashed_value, map_leaves(kind, hashed_type), value, given=(kind,))
    elif isinstance(kind, DecimalType):
        return sail_cast(sail("replace", t.STRING, sail_cast(value, t.STRING), ".", ""), t.LONG)
    elif kind in (t.STRING, t.BINARY, t.NULL):  # Sail has several layouts, and `hash` takes one
        return sail_cast(value, t.INT if kind == t.NULL else kind)
    return normalized(value)


def as_held(value: Value) -> Value:
    """Years and months, or a time, as the number that Spark holds. Others stay as they are."""
    if isinstance(value.type, TimeType):
        return sail("*", t.LONG, count_of(value), 1000)
    return (
        sail_cast(count_of(value), t.INT)
        if isinstance(value.type, YearMonthIntervalType)
        else value
    )


def _with_a_column(values: list[Value]) -> list[Value]:
    """Sail's xxhash64 fails if each argument is one value for a whole batch of rows.

    A column that is constant in a file is, and so is a CASE whose rows all take one branch, or a
    call of Python on constants. A random value never is. For other arguments, `hash` or a lambda
    does as well, and leaves the optimizer free. An argument that is NULL is skipped.
    """
    parts = [part for value in values for part in tree.walk_expressions(value.expr)]
    has_case = any(part.unresolved_function.function_name == "when" for part in parts)
    if has_case or any(value.calls_python for value in values):
        return [*values, sail("nullif", t.INT, varying_zero(), 0)]
    for at, value in enumerate(values):
        if any(part.HasField("unresolved_attribute") for part in tree.walk_expressions(value.expr)):
            if (bound := shared(value, lambda it: it)) is not value:
                return [*values[:at], bound, *values[at + 1 :]]
            always = holds(">=", sail("hash", t.INT, _simple(value)), -(2**31))
            return [*values, sail("nullif", t.BOOLEAN, always, True)]
    return values


def _simple(value: Value) -> Value:
    """Something that depends on the value, and that Sail's `hash` takes."""
    if value.type in (t.STRING, t.BINARY):
        return sail("octet_length", t.INT, value)
    if t.is_nested(value.type):
        return sail("size", t.INT, value)
    return holds("isnull", value) if t.is_interval(value.type) or value.type == t.NULL else value


def _leaves(value: Value) -> list[Value]:
    """A struct hashes as its fields do in turn. Sail would hash what lies under a NULL one."""
    if not isinstance(value.type, StructType) or not value.type.fields:
        return [value]
    there = holds("isnotnull", value)
    fields = (field_of(value, one.name, one.dataType) for one in value.type)
    return [leaf for one in fields for leaf in _leaves(when(there, one, null(one.type)))]


@RULES.rule("sha2")
def sha2(call: Call) -> Value:
    """A length that SHA-2 does not have gives NULL."""
    data, bits = call.args
    if bits.constant in _SHA2_BITS:
        return call.native(t.STRING)

    def choose(data: Value, bits: Value) -> Value:
        cases = ((holds("==", bits, it), sail("sha2", t.STRING, data, it)) for it in _SHA2_BITS)
        return when(*(part for case in cases for part in case))

    return both_shared(data, bits, choose)


@RULES.rule("chr char")
def character(call: Call) -> Value:
    def of(code: Value) -> Value:
        return when(holds("<", code, 0), "", sail("chr", t.STRING, sail("&", t.LONG, code, 255)))

    return shared(call.args[0], of)


@RULES.rule("conv")
def change_base(call: Call) -> Value:
    return in_python(texts.conv, t.STRING, *call.args, given=(call.mode.ansi,))
