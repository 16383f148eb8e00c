"""Errors that a query raises on purpose, and facts about a value's type."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.value import Value, constant, first_of, holds, lit

RULES = Family()


@RULES.rule("assert_true")
def assert_true(call: Call) -> Value:
    """NULL is not true either."""
    claim, message, *_ = *call.args, lit("The condition of `assert_true` is not true.")
    return call.having(holds("<=>", claim, True), first_of(message, lit("null"))).native(t.NULL)


@RULES.rule("typeof")
def type_name(call: Call) -> Value:
    return constant(call.args[0].type.simpleString(), t.STRING)


@RULES.rule("collate collation")
def default_collation(call: Call) -> Value:
    """The list of signatures lets no other collation through."""
    if call.name == "collate":
        return call.args[0]
    return constant("SYSTEM.BUILTIN.UTF8_BINARY", t.STRING)
