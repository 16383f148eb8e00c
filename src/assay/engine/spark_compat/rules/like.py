"""LIKE and ILIKE."""

from contextlib import suppress

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise.like import pattern_for, with_backslashes
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, both_shared, holds, sail, sail_cast, when
from assay.errors import CodeError

RULES = Family()


@RULES.rule("like ilike")
def like(call: Call) -> Value:
    text, pattern, *more = call.args
    escape, literal = folded(call, 2) if more else "\\", pattern.constant
    if escape is None or len(escape) != 1:
        raise call.refusal("with an escape that is not one character")
    if call.name == "ilike":  # Sail folds case in its own way
        text, pattern = sail("lower", t.STRING, text), sail("lower", t.STRING, pattern)
        literal = literal and literal.lower()
    if literal is not None:
        with suppress(CodeError):  # Spark finds the fault only when a row needs the pattern
            return holds("like", text, with_backslashes(literal, escape))

    def matches(text: Value, pattern: Value) -> Value:
        odd = holds("or", holds("contains", pattern, escape), holds("contains", pattern, "\\"))
        respelt = in_python(pattern_for, t.STRING, text, pattern, given=(escape,))
        return holds("like", text, when(odd, respelt, sail_cast(pattern, t.STRING)))

    return both_shared(text, pattern, matches)
