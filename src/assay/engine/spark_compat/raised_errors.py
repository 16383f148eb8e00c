"""Which calls can stop a query on a value, and the operands that Spark skips before they can."""

from collections.abc import Callable

from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rules.date_arithmetic import is_temporal
from assay.engine.spark_compat.value import Value, holds, marked_as_failing, shared, when

_ALWAYS = frozenset({"assert_true", "raise_error"})
# These fail inside Sail or in Python. A rule that calls `failure` needs no entry.
_NAMES = """add_months aes_decrypt aes_encrypt array_insert bit_get decode encode getbit
make_dt_interval make_ym_interval map map_concat map_from_arrays map_from_entries parse_json
parse_url sequence str_to_map timestamp_millis timestamp_seconds to_binary to_number transform_keys
unbase64 url_decode variant_get xpath xpath_boolean xpath_double xpath_float xpath_int
xpath_long xpath_number xpath_short xpath_string"""
_ON_SOME_VALUES = frozenset(_NAMES.split())
_LEFT_FIRST = frozenset({"+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "!=", "<>"})
_RIGHT_FIRST = frozenset({"/", "%", "div", "mod", "pmod"})
_EQUALITIES = frozenset({"=", "=="})


def in_sparks_order(call: Call, apply: Callable[[Call], Value], *, among_keys: bool) -> Value:
    """Where an operator's first operand is NULL, Spark does not compute the other."""
    left_first = call.name in _LEFT_FIRST or (call.name in _EQUALITIES and not among_keys)
    if len(call.args) != 2 or not (left_first or call.name in _RIGHT_FIRST):
        return _marked(call, apply(call))
    step = 1 if left_first else -1
    first, second = call.args[::step]
    if not second.can_fail or first.constant is not None:
        return _marked(call, apply(call))

    def guarded(known: Value) -> Value:
        operands = known, when(holds("isnotnull", known), second)
        return apply(call.having(*operands[::step]))

    return _marked(call, shared(first, guarded))


def _marked(call: Call, made: Value) -> Value:
    varies = not all(arg.is_constant for arg in call.args)
    if call.name in _ALWAYS or (varies and (call.name in _ON_SOME_VALUES or _scales(call))):
        return marked_as_failing(made)
    return made


def _scales(call: Call) -> bool:
    """A product of an interval overflows on ordinary numbers, which a sum does not."""
    return call.name == "*" and is_temporal(call)
