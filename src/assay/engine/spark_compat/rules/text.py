"""Functions of text."""

import getpass
import operator
from collections.abc import Sequence

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import binaries, texts
from assay.engine.spark_compat.rowwise.sentences import sentences
from assay.engine.spark_compat.rules.casts import cast, unified
from assay.engine.spark_compat.rules.nested.containers import copied
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    constant,
    each,
    failure,
    first_of,
    holds,
    lit,
    sail,
    sail_cast,
    shared,
    when,
)
from assay.logical import build
from assay.logical.tree import Expression

RULES = Family()

# Letters that start a word in another form than the capital of their small form.
_ODD_CAPITALS = "[ßİŉǄ-ǌǰ-ǳΐΣΰϴև\u10d0-\u10ff\u1c90-\u1cbf\u1e96-\u1e9e\u1f50-\u212b\ufb00-\ufb17]"
_MASK_DEFAULTS = {
    "str": None,
    "upperchar": "X",
    "lowerchar": "x",
    "digitchar": "n",
    "otherchar": None,
}


@RULES.rule("concat")
def concatenate(call: Call) -> Value:
    if any(isinstance(each, ArrayType) for each in call.types):
        arrays = unified(call, call.args)
        return copied(call.having(*arrays).native(arrays[0].type))
    if not call.args:
        return constant("", t.STRING)
    if set(call.types) == {t.BINARY}:
        return call.native(t.BINARY)
    return call.having(*(cast(arg, t.STRING, call.mode) for arg in call.args)).native(t.STRING)


@RULES.rule("current_user session_user user")
def login_name(call: Call) -> Value:
    return constant(getpass.getuser(), t.STRING)


@RULES.rule("reverse")
def reverse(call: Call) -> Value:
    (value,) = call.args
    if value.type == t.BINARY:
        return in_python(binaries.reverse, t.BINARY, value)
    return call.native(value.type)


@RULES.rule("upper ucase lower lcase")
def change_case(call: Call) -> Value:
    """Spark skips the inner of two such calls on a column, and so `lower(upper(s))` keeps a ß."""
    (text,) = call.args
    inner = text.expr.unresolved_function
    if inner.function_name in ("upper", "ucase", "lower", "lcase") and not text.is_constant:
        text = Value(inner.arguments[0], t.STRING, [text])
    return call.having(text).native(t.STRING)


@RULES.rule("initcap")
def capitalize(call: Call) -> Value:
    """Only a space starts a new word."""

    def capital(word: Value) -> Value:
        first = sail("upper", t.STRING, sail("left", t.STRING, word, 1))
        return sail("concat", t.STRING, first, sail("substr", t.STRING, word, 2))

    def either(text: Value) -> Value:
        words = sail(
            "split", ArrayType(t.STRING), sail_cast(sail("lower", t.STRING, text), t.STRING), " "
        )
        quickly = sail("array_join", t.STRING, each(words, capital), " ")
        slowly = in_python(texts.capitalized, t.STRING, text)
        return when(holds("rlike", text, _ODD_CAPITALS), slowly, quickly)

    return shared(call.args[0], either)


@RULES.rule("contains startswith endswith")
def has_part(call: Call) -> Value:
    if call.args[0].type == t.STRING:
        return call.native(t.BOOLEAN)
    if call.name == "contains":
        return in_python(operator.contains, t.BOOLEAN, *call.args)
    return holds(call.name, *(sail("hex", t.STRING, arg) for arg in call.args))


@RULES.rule("elt")
def pick(call: Call) -> Value:
    index, *choices = call.args
    to = choices[0].type

    def choose(index: Value) -> Value:
        cases = [(holds("==", index, at), it) for at, it in enumerate(choices, 1)]
        if call.mode.ansi:
            error = failure("[INVALID_ARRAY_INDEX] `elt` has no such choice.", to)
            cases.append((holds("isnotnull", index), error))
        return when(*(part for case in cases for part in case))

    return shared(index, choose)


@RULES.rule("locate position instr")
def locate(call: Call) -> Value:
    wanted, text, start, *_ = *call.args, lit(1)
    if call.name == "instr":
        wanted, text = text, wanted
    if start.constant == 1:
        return sail_cast(sail("instr", t.INT, text, wanted), t.INT)
    return shared(
        start,
        lambda it: when(holds("isnull", it), 0, in_python(texts.locate, t.INT, wanted, text, it)),
    )


@RULES.rule("levenshtein")
def edit_distance(call: Call) -> Value:
    """Sail takes a NULL in a column of thresholds for 0."""
    if len(call.args) == 2 or call.args[2].constant is not None:
        return sail_cast(call.native(t.INT), t.INT)
    return when(holds("isnotnull", call.args[2]), sail_cast(call.native(t.INT), t.INT))


@RULES.rule("quote")
def quote(call: Call) -> Value:
    """Spark leaves a backslash as it is."""
    return sail("concat", t.STRING, "'", sail("replace", t.STRING, call.args[0], "'", "\\'"), "'")


@RULES.rule("luhn_check")
def has_check_digit(call: Call) -> Value:
    """Java knows the digits of every script."""

    def either(text: Value) -> Value:
        slowly = in_python(texts.luhn_check, t.BOOLEAN, text)
        return when(holds("rlike", text, r"[\d--0-9]"), slowly, holds("luhn_check", text))

    return shared(call.args[0], either)


@RULES.rule("sentences")
def split_into_sentences(call: Call) -> Value:
    """Java has other rules for Thai alone."""
    if len(call.args) > 1 and call.args[1].constant == "th":
        raise call.refusal("in Thai")
    return in_python(sentences, ArrayType(ArrayType(t.STRING)), call.args[0])


@RULES.rule("mask")
def mask(call: Call) -> Value:
    """Spark goes by UTF-16, so a character beyond it counts as two that are no letters."""
    text, *given = call.args
    defaults = [constant(it, t.STRING) for it in list(_MASK_DEFAULTS.values())[len(call.args) :]]
    marks = [first_of(sail_cast(it, t.STRING), lit("")) for it in (*given, *defaults)]

    def either(text: Value) -> Value:
        is_wide = holds("rlike", text, r"[\x{10000}-\x{10FFFF}]")
        slowly = in_python(texts.mask, t.STRING, text, *marks)
        return when(is_wide, slowly, call.having(text, *given).native(t.STRING))

    return shared(text, either)


def mask_arguments(given: Sequence[Expression]) -> Sequence[Expression]:
    """In order, for a call that names some."""
    named = [
        it.named_argument_expression for it in given if it.HasField("named_argument_expression")
    ]
    by_name = {it.key.lower(): it.value for it in named}
    in_order = list(given[: len(given) - len(named)])
    left = list(_MASK_DEFAULTS)[len(in_order) :]
    if not named or len(by_name) < len(named) or not by_name.keys() <= set(left):
        return given
    return in_order + [by_name.get(name, build.literal(_MASK_DEFAULTS[name])) for name in left]
