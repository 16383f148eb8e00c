"""Pieces that several statements share."""

from assay.errors import Place
from assay.logical import tree
from assay.logical.tree import Relation
from assay.sql.declarations.records import Name
from assay.sql.tokenizer import Cursor

_OBJECTS = ("OR", "FLOW", "STREAMING", "LIVE", "MATERIALIZED", "TEMPORARY", "PRIVATE", "AUDIT")
NEXT_STATEMENT = (*(f"CREATE {word}" for word in _OBJECTS), "APPLY CHANGES INTO")


def here(words: Cursor) -> Place:
    assert words.place is not None, "a script always has a place"
    return words.place


def read_name(words: Cursor) -> Name:
    name = words.dotted()
    if len(name) > 3:
        raise words.error("a name has at most three parts")
    return name


def read_comment(words: Cursor) -> str | None:
    return words.string() if words.accept("COMMENT") else None


def read_query(words: Cursor) -> Relation:
    """The rest of the statement, as an unlowered relation."""
    if words.done:
        raise words.error("expected a query")
    place = here(words)
    return query_at(words.until(*NEXT_STATEMENT), place)


def query_at(sql: str, place: Place) -> Relation:
    made = Relation()
    made.sql.query = sql
    tree.set_place(made, place)
    return made
