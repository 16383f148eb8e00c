"""CASE, coalesce and their kin: every branch is cast to one type."""

from dataclasses import replace

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.binaries import decoded
from assay.engine.spark_compat.rules.casts import cast, unified
from assay.engine.spark_compat.rules.comparison import compare
from assay.engine.spark_compat.rules.nested.containers import nullable
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    first_of,
    holds,
    lit,
    null,
    shared,
    when,
)

RULES = Family()


@RULES.rule("when if")
def choose(call: Call) -> Value:
    parts = list(call.args)
    results = [at for at in range(len(parts)) if at % 2 or at == len(parts) - 1]
    for at, result in zip(results, unified(call, [parts[at] for at in results]), strict=True):
        parts[at] = nullable(result)  # or Sail may take the first branch's word that it has no NULL
    return when(*parts)


@RULES.rule("decode")
def decode(call: Call) -> Value:
    """With two arguments it decodes bytes. With more it is a CASE in which NULL matches NULL."""
    if len(call.args) == 2:
        return decoded(*call.args)

    def look_up(value: Value) -> Value:
        parts = [*call.args[1:], *[null(t.STRING)] * (len(call.args) % 2)]  # Spark's default
        for at in range(0, len(parts) - 1, 2):
            parts[at] = compare(replace(call, name="<=>", args=[value, parts[at]]))
        return choose(call.having(*parts))

    return shared(call.args[0], look_up)


@RULES.rule("coalesce nvl ifnull")
def coalesce(call: Call) -> Value:
    return first_of(*map(nullable, unified(call, call.args)))


@RULES.rule("nvl2")
def by_presence(call: Call) -> Value:
    return when(holds("isnotnull", call.args[0]), *unified(call, call.args[1:]))


@RULES.rule("nullif nullifzero")
def null_if_equal(call: Call) -> Value:
    value, other = call.args if call.name == "nullif" else (call.args[0], lit(0))
    equality = replace(call, name="==")
    return shared(value, lambda it: when(compare(equality.having(it, other)), null(it.type), it))


@RULES.rule("zeroifnull")
def zero_if_null(call: Call) -> Value:
    return first_of(*unified(call, [call.args[0], lit(0)]))


@RULES.rule("greatest least")
def extreme(call: Call) -> Value:
    if t.STRING in call.types and not set(call.types) <= {t.STRING, t.NULL}:
        raise call.mismatch()
    values = unified(call, call.args)
    if values[0].type not in t.FLOATS and not t.is_nested(values[0].type):
        return call.having(*values).native(values[0].type)
    beats = replace(call, name=">" if call.name == "greatest" else "<")

    # Sail's own puts NULL members last for `least`, and tells zeros and NaNs apart by their signs.
    def better(first: Value, second: Value) -> Value:
        wins = holds("or", holds("isnull", first), compare(beats.having(second, first)))
        return when(wins, second, first)

    def best(values: list[Value]) -> Value:
        half = len(values) // 2
        return both_shared(best(values[:half]), best(values[half:]), better) if half else values[0]

    return best(values)


@RULES.rule("nanvl")
def unless_nan(call: Call) -> Value:
    """The second value is computed only where it is needed."""
    first, second = call.types
    to = t.FLOAT if first == t.FLOAT and second in (t.FLOAT, t.NULL) else t.DOUBLE
    value, other = (cast(arg, to, call.mode) for arg in call.args)
    return shared(value, lambda it: when(holds("isnan", it), other, it))
