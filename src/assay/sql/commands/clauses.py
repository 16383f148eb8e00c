"""Pieces that several statements share."""

from assay.errors import Place, UnsupportedError
from assay.logical import tree
from assay.logical.tree import Expression
from assay.sql.commands.records import Target, target_named, target_of
from assay.sql.tokenizer import Cursor

_DEPTHS = {"(": 1, ")": -1, "CASE": 1, "END": -1}


def read_target(words: Cursor) -> Target:
    if words.peek().kind == "string":
        return Target(path=words.string())
    if words.accept("IDENTIFIER ("):
        name = "".join(words.several(words.string, "||"))
        words.expect(")")
        return target_named(name)
    return target_of(words.dotted())


def read_alias(words: Cursor, *following: str) -> str | None:
    return (
        words.name() if words.accept("AS") or not (words.done or words.sees(*following)) else None
    )


def read_expression(words: Cursor, *following: str) -> Expression:
    """Up to one of the phrases, outside parentheses and CASE."""
    first, place, depth = words.index, words.place, 0
    while not words.done and (depth or not words.sees(*following)):
        is_field = words.words[words.index - 1].key == "."
        key = words.take().key
        if not (is_field and key in ("CASE", "END")):
            depth = max(depth + _DEPTHS.get(key, 0), 0)
    if words.index == first:
        raise words.error("expected an expression")
    sql = words.text.sql[words.words[first].start : words.words[words.index - 1].end]
    return expression_at(sql, place)


def expression_at(sql: str, place: Place | None) -> Expression:
    made = Expression()
    made.expression_string.expression = sql
    if place:
        tree.set_place(made, place)
    return made


def refusal(words: Cursor, what: str, hint: str = "") -> UnsupportedError:
    coming = " ".join(words.peek(ahead).text for ahead in range(2)).strip()
    return UnsupportedError(f"{what} `{coming}` is not supported.", hint=hint, place=words.place)
