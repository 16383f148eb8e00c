"""The functions of doubles that differ at their edges."""

import math

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import doubles
from assay.engine.spark_compat.rules.arithmetic import with_plain_nan
from assay.engine.spark_compat.rules.encodings import as_held
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, both_shared, holds, sail, shared, when

RULES = Family()


@RULES.rule("atan2")
def angle(call: Call) -> Value:
    return call.having(*map(normalized, call.args)).native(t.DOUBLE)


@RULES.rule("pow power")
def power(call: Call) -> Value:
    def raised(base: Value, exponent: Value) -> Value:
        size = sail("abs", t.DOUBLE, base)
        pole = holds("and", holds("==", size, 0.0), holds("<", exponent, 0.0))
        endless = holds(">=", sail("abs", t.DOUBLE, exponent), math.inf)  # or NaN
        return when(
            *(pole, in_python(doubles.pole, t.DOUBLE, base, exponent)),
            *(holds("and", holds("==", size, 1.0), endless), math.nan),
            with_plain_nan(sail("power", t.DOUBLE, base, exponent)),
        )

    base, exponent = call.args
    return both_shared(base, exponent, raised)


@RULES.rule("log ln log2 log10")
def logarithm(call: Call) -> Value:
    if len(call.args) == 1:
        name = "ln" if call.name == "log" else call.name
        return shared(with_plain_nan(call.args[0]), lambda it: sail(name, t.DOUBLE, it))
    return in_python(doubles.log, t.DOUBLE, *call.args)


@RULES.rule("sign signum")
def sign(call: Call) -> Value:
    """A zero keeps its sign."""
    return shared(
        call.args[0], lambda it: when(holds("==", it, 0.0), it, call.having(it).native(t.DOUBLE))
    )


@RULES.rule("isnan")
def is_nan(call: Call) -> Value:
    return holds("<=>", call.native(t.BOOLEAN), True)


@RULES.rule("log1p hypot factorial asinh acosh")
def in_full_precision(call: Call) -> Value:
    result = t.LONG if call.name == "factorial" else t.DOUBLE
    return in_python(getattr(doubles, call.name), result, *call.args)


@RULES.rule("width_bucket")
def width_bucket(call: Call) -> Value:
    return in_python(doubles.width_bucket, t.LONG, *map(as_held, call.args))
