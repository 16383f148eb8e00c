"""CREATE for tables and views, in today's spellings and the older ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from assay.errors import CodeError, Place, UnsupportedError
from assay.logical import build, tree
from assay.logical.tree import Relation
from assay.sql.declarations.clauses import here, read_name, read_query
from assay.sql.declarations.flows import read_flow
from assay.sql.declarations.records import CreateDataset, Kind, Statement
from assay.sql.tokenizer import Cursor
from assay.sql.types import ColumnList, read_column_list

_KINDS: dict[str, Kind] = {
    "STREAMING TABLE": "streaming_table",
    "STREAMING LIVE TABLE": "streaming_table",
    "INCREMENTAL LIVE TABLE": "streaming_table",
    "MATERIALIZED VIEW": "materialized_view",
    "LIVE TABLE": "materialized_view",
    "LIVE VIEW": "temporary_view",
    "STREAMING LIVE VIEW": "temporary_view",
    "INCREMENTAL LIVE VIEW": "temporary_view",
    "STREAMING VIEW": "temporary_view",
    "VIEW": "view",
}
_VIEW_CLAUSES = ("COMMENT", "TBLPROPERTIES")


def read_dataset(words: Cursor, place: Place) -> list[Statement]:
    """What follows CREATE [OR REFRESH]: the dataset, and its flow if it holds one."""
    private = bool(words.accept("PRIVATE", "TEMPORARY", "TEMP"))
    if not words.sees(*_KINDS):
        raise UnsupportedError(
            f"CREATE {words.peek().text.upper()} is not supported in a pipeline.",
            hint="Create a STREAMING TABLE, MATERIALIZED VIEW, TEMPORARY VIEW, FLOW or AUDIT.",
            place=place,
        )
    kind = _KINDS[words.expect(*_KINDS)]
    kind = "temporary_view" if kind == "view" and private else kind
    stored = kind in ("streaming_table", "materialized_view")
    words.accept("IF NOT EXISTS")
    name, columns = read_name(words), ColumnList()
    if words.accept("("):
        columns = read_column_list(words)
        words.expect(")")
    if kind == "view" and columns.expectations:
        hint = "Make it a TEMPORARY VIEW or a MATERIALIZED VIEW."
        raise CodeError("A published view cannot have expectations.", hint=hint, place=place)
    clauses = read_clauses(words, tuple(_CLAUSES) if stored else _VIEW_CLAUSES)
    query, flows = None, []
    if kind == "streaming_table" and words.sees("FLOW"):
        flow_place = here(words)
        words.take()
        flows = [read_flow(words, name, place=flow_place, name=None)]
    elif kind != "streaming_table" or not words.done:
        if not words.sees("SELECT"):
            words.expect("AS")
        query = read_query(words)
        columns = _unqualified(columns, query)
        query = _renamed(query, columns)
    dataset = CreateDataset(
        place=place,
        kind=kind,
        name=name,
        query=query,
        schema=columns.schema,
        column_comments={column: text for column, text in columns.untyped if text is not None},
        expectations=columns.expectations,
        private=private and stored,
        **clauses,
    )
    return [dataset, *flows]


def _unqualified(columns: ColumnList, query: Relation) -> ColumnList:
    from assay.sql.declarations.qualifiers import without_aliases  # sqlglot is slow to load

    sql, place = query.sql.query, tree.place_of(query)
    rules = (replace(it, text=without_aliases(it.text, sql, place)) for it in columns.expectations)
    return replace(columns, expectations=tuple(rules))


def _renamed(query: Relation, columns: ColumnList) -> Relation:
    """Columns that are listed with no type name the query's, by position."""
    if not columns.untyped:
        return query
    made = build.renamed(query, (name for name, _ in columns.untyped))
    made.common.CopyFrom(query.common)
    return made


def read_clauses(words: Cursor, allowed: tuple[str, ...]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for clause in words.clauses(*allowed):
        fields |= _CLAUSES[clause](words)
    return fields


def _using(words: Cursor) -> dict[str, Any]:
    if not words.accept("DELTA"):
        message = f"USING {words.peek().text} is not supported."
        raise UnsupportedError(message, hint="Every table is a Delta table.", place=words.place)
    return {}


def _cluster_by(words: Cursor) -> dict[str, Any]:
    if choice := words.accept("AUTO", "NONE"):
        return {"cluster_by_auto": choice == "AUTO"}
    return {"cluster_by": tuple(".".join(name) for name in words.wrapped(words.dotted))}


def read_properties(words: Cursor) -> dict[str, str]:
    def piece() -> str:
        if words.peek().kind == "string":
            return words.take().text
        if words.peek().kind == "number" or words.sees("-"):
            return words.accept("-") + words.take().text
        text = ".".join(words.dotted())
        return text.lower() if text.lower() in ("true", "false") else text

    def pair() -> tuple[str, str]:
        key = piece()
        words.accept("=")
        return key, piece()

    return dict(words.wrapped(pair))


def _row_filter(words: Cursor) -> dict[str, Any]:
    hint = "Anyone who can read the table's files sees every row. Filter them in a query."
    raise UnsupportedError("A ROW FILTER cannot be enforced.", hint=hint, place=words.place)


def _collation(words: Cursor) -> dict[str, Any]:
    if not words.accept("UTF8_BINARY"):
        raise UnsupportedError("DEFAULT COLLATION is not supported.", place=words.place)
    return {}


def _hosting(words: Cursor) -> dict[str, Any]:
    """When and how the platform refreshes the table, which changes no row."""
    while not words.done and not words.sees("AS", "FLOW", *_CLAUSES):
        words.take()
    return {}


_CLAUSES: dict[str, Callable[[Cursor], dict[str, Any]]] = {
    "USING": _using,
    "PARTITIONED BY": lambda words: {"partition_by": tuple(words.wrapped(words.name))},
    "CLUSTER BY": _cluster_by,
    "LOCATION": lambda words: {"location": words.string()},
    "COMMENT": lambda words: {"comment": words.string()},
    "TBLPROPERTIES": lambda words: {"properties": read_properties(words)},
    "WITH ROW FILTER": _row_filter,
    "WITH ( ROW FILTER": _row_filter,
    "ROW FILTER": _row_filter,
    "DEFAULT COLLATION": _collation,
    "SCHEDULE": _hosting,
    "TRIGGER ON UPDATE": _hosting,
    "REFRESH POLICY": _hosting,
}
