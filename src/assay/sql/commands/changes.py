"""INSERT, UPDATE, DELETE, MERGE and COPY INTO."""

from assay.logical import build
from assay.logical.tree import Expression, Relation
from assay.sql.commands.clauses import read_alias, read_expression, read_target, refusal
from assay.sql.commands.records import Assignments, Clause, CopyInto, Edit, Merge, When, Write
from assay.sql.declarations.clauses import here, query_at, read_query
from assay.sql.declarations.datasets import read_properties
from assay.sql.tokenizer import Cursor

_QUERIES = ("SELECT", "VALUES", "WITH", "FROM", "TABLE", "(")
_WHENS: dict[str, When] = {
    "MATCHED": "matched",
    "NOT MATCHED BY SOURCE": "not matched by source",
    "NOT MATCHED BY TARGET": "not matched",
    "NOT MATCHED": "not matched",
}


def read_insert(words: Cursor, common: str = "") -> Write:
    """`common` is a WITH that stood before the statement."""
    overwrites = words.expect("INTO", "OVERWRITE") == "OVERWRITE"
    words.accept("TABLE")
    target = read_target(words)
    if words.sees("PARTITION"):
        raise refusal(words, "In INSERT,", "Select the partition's columns, or use REPLACE WHERE.")
    listed = words.sees("(") and words.peek(1).key not in _QUERIES
    columns = tuple(words.wrapped(words.name)) if listed else ()
    by_name = bool(words.accept("BY NAME"))
    replacing = read_expression(words, *_QUERIES[:-1]) if words.accept("REPLACE WHERE") else None
    rows = read_query(words)
    rows.sql.query = common + rows.sql.query
    return Write(
        target=target,
        rows=rows,
        mode="overwrite" if overwrites or replacing is not None else "append",
        existing=True,
        casting=True,
        by_position=not by_name,
        columns=columns,
        replacing=replacing,
    )


def read_update(words: Cursor) -> Edit:
    target, alias = read_target(words), read_alias(words, "SET")
    words.expect("SET")
    values = _assignments(words, "WHERE")
    return Edit(target=target, alias=alias, values=values, condition=_where(words))


def read_delete(words: Cursor) -> Edit:
    target, alias = read_target(words), read_alias(words, "WHERE")
    return Edit(target=target, alias=alias, condition=_where(words))


def read_merge(words: Cursor, common: str = "") -> Merge:
    evolving = bool(words.accept("WITH SCHEMA EVOLUTION"))
    words.expect("INTO")
    target, alias = read_target(words), read_alias(words, "USING")
    words.expect("USING")
    place, first = here(words), words.index
    source = query_at(f"{common}SELECT * FROM {words.until('ON')}", place)
    last = next(w for w in reversed(_outermost(words, first)) if w[0] in ("name", "quoted", ""))
    words.expect("ON")
    condition = read_expression(words, "WHEN")
    clauses = []
    while words.accept("WHEN"):
        clauses.append(_clause(words))
    return Merge(
        target=target,
        alias=alias,
        source=build.named(source, last[1]) if last[1] else source,
        condition=condition,
        clauses=tuple(clauses),
        evolving=evolving,
    )


def read_copy(words: Cursor) -> CopyInto:
    target = read_target(words)
    words.expect("FROM")
    files, selected = Relation(), []
    if words.accept("( SELECT"):
        selected = words.several(lambda: read_expression(words, ",", "FROM"))
        words.expect("FROM")
    source = files.read.data_source
    source.paths.append(words.string())
    if selected:
        words.expect(")")
    words.expect("FILEFORMAT")
    words.accept("=")
    source.format, files.read.is_streaming = words.take().text.lower(), True
    if words.accept("PATTERN ="):
        source.paths[0] = f"{source.paths[0].rstrip('/')}/{words.string()}"
    given = read_properties(words) if words.accept("FORMAT_OPTIONS") else {}
    source.options.update({k: v for k, v in given.items() if k.lower() != "mergeschema"})
    options = read_properties(words) if words.accept("COPY_OPTIONS") else {}
    if not words.done:
        raise refusal(words, "In COPY INTO,")
    rows = build.select(files, selected) if selected else files
    return CopyInto(target=target, rows=rows, options={k.lower(): v for k, v in options.items()})


def _outermost(words: Cursor, first: int) -> list[tuple[str, str]]:
    """The words just passed that stand outside parentheses. The last name is a source's alias."""
    found, depth = [("", "")], 0
    for word in words.words[first : words.index]:
        depth += {"(": 1, ")": -1}.get(word.key, 0)
        found += [] if depth else [(word.kind, word.text)]
    return found


def _where(words: Cursor) -> Expression | None:
    return read_expression(words) if words.accept("WHERE") else None


def _assignments(words: Cursor, following: str) -> Assignments:
    values: dict[tuple[str, ...], Expression] = {}
    while not values or words.accept(","):
        if (name := words.dotted()) in values:
            raise words.error(f"`{name[-1]}` is set twice")
        words.expect("=")
        values[name] = read_expression(words, ",", following)
    return values


def _clause(words: Cursor) -> Clause:
    when = _WHENS[words.expect(*_WHENS)]
    condition = read_expression(words, "THEN") if words.accept("AND") else None
    words.expect("THEN")
    if when != "not matched":
        if words.expect("DELETE", "UPDATE SET") == "DELETE":
            return Clause(when, "delete", condition)
        starred = when == "matched" and words.accept("*")
        return Clause(when, "update", condition, None if starred else _assignments(words, "WHEN"))
    words.expect("INSERT")
    if words.accept("*"):
        return Clause(when, "insert", condition)
    names = words.wrapped(words.dotted)
    words.expect("VALUES")
    values = words.wrapped(lambda: read_expression(words, ",", ")"))
    if len(set(names)) != len(values):
        raise words.error(f"INSERT has {len(set(names))} columns and {len(values)} values")
    return Clause(when, "insert", condition, dict(zip(names, values, strict=True)))
