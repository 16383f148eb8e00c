"""Parts of text and of bytes, by position."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import binaries
from assay.engine.spark_compat.rules.nested.containers import all_shared
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import (
    Value,
    both_shared,
    constant,
    failure,
    holds,
    lit,
    sail,
    sail_cast,
    shared,
    when,
)

RULES = Family()

_ALL, _LEAST = 2**31 - 1, -(2**31)


@RULES.rule("substring substr")
def part(call: Call) -> Value:
    whole, start, count, *_ = *call.args, lit(_ALL)
    return _part(whole, start, count)


@RULES.rule("left right")
def one_end(call: Call) -> Value:
    whole, count = call.args
    if whole.type == t.BINARY:
        return _part(whole, lit(1), count)
    return call.having(whole, _not_negative(count)).native(t.STRING)


@RULES.rule("lpad rpad")
def pad(call: Call) -> Value:
    whole, count, *filler = call.args
    if whole.type == t.BINARY:
        filler = filler or [constant(b"\0", t.BINARY)]
        return in_python(
            binaries.pad, t.BINARY, whole, count, *filler, given=(call.name == "lpad",)
        )
    return call.having(whole, _not_negative(count), *filler).native(t.STRING)


@RULES.rule("overlay")
def overlay(call: Call) -> Value:
    whole, new, start, count, *_ = *call.args, lit(-1)

    def replaced(whole: Value, start: Value) -> Value:
        head = _part(whole, lit(1), sail("-", t.LONG, start, 1))

        def joined(new: Value, count: Value) -> Value:
            gone = when(holds("<", count, 0), sail("length", t.INT, new), count)
            tail = _part(whole, sail("+", t.LONG, start, gone), lit(2 * _ALL))
            return sail("concat", whole.type, head, new, tail)

        return both_shared(new, count, joined)

    return both_shared(whole, sail_cast(start, t.LONG), replaced)


@RULES.rule("substring_index split_part")
def up_to_delimiter(call: Call) -> Value:
    """Spark fails on the one count that it cannot negate."""
    text, delimiter, count = call.args
    if count.constant not in (None, _LEAST):
        return call.native(t.STRING)

    def cut(text: Value, delimiter: Value, count: Value) -> Value:
        searches = holds("and", holds("isnotnull", text), holds("isnotnull", delimiter))
        if call.name == "substring_index":
            searches = holds("and", searches, holds("!=", delimiter, ""))
        error = failure(f"`{call.name}` cannot count to {_LEAST}.", t.STRING)
        found = sail_cast(call.having(text, delimiter, count).native(t.STRING), t.STRING)
        return when(holds("and", holds("==", count, _LEAST), searches), error, found)

    return all_shared([text, delimiter, count], cut)


def _part(whole: Value, start: Value, count: Value) -> Value:
    if start.constant is None or start.constant < 0:
        if whole.type == t.BINARY:
            return in_python(binaries.part, t.BINARY, whole, start, count)
        return _from_either_end(whole, start, count)
    skipped, count = max(start.constant - 1, 0), _not_negative(count)
    if whole.type != t.BINARY:
        return sail("substr", t.STRING, whole, skipped + 1, count)
    # Sail would read the bytes as UTF-8, so the part is cut from their hex digits.
    digits, length = sail("hex", t.STRING, whole), sail("*", t.LONG, sail_cast(count, t.LONG), 2)
    return sail("unhex", t.BINARY, sail("substr", t.STRING, digits, 2 * skipped + 1, length))


def _from_either_end(text: Value, start: Value, count: Value) -> Value:
    """A negative start counts from the end, and may lie before the beginning."""

    def between(text: Value, skipped: Value) -> Value:
        head = sail("left", t.STRING, text, _not_negative(sail("+", t.LONG, skipped, count)))
        return sail("substr", t.STRING, head, sail("+", t.LONG, _not_negative(skipped), 1))

    def cut(text: Value, start: Value) -> Value:
        from_end = sail("+", t.LONG, sail("length", t.INT, text), start)
        from_start = _not_negative(sail("-", t.LONG, start, 1))
        skipped = when(holds("<", start, 0), from_end, from_start)
        return shared(skipped, lambda it: between(text, it))

    return both_shared(text, sail_cast(start, t.LONG), cut)


def _not_negative(count: Value) -> Value:
    if count.constant is not None:
        return lit(max(count.constant, 0))
    return shared(count, lambda it: when(holds("<", it, 0), sail_cast(lit(0), it.type), it))
