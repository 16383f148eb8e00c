"""CREATE, ALTER and DROP."""

from dataclasses import replace

from pyspark.sql.types import StructType

from assay.logical.build import quote
from assay.logical.tree import Relation
from assay.sql.commands.clauses import read_target, refusal
from assay.sql.commands.records import CONSTRAINT, Alter, CreateView, Describe, Mode, Target, Write
from assay.sql.declarations.clauses import read_comment, read_query
from assay.sql.declarations.datasets import read_clauses, read_properties
from assay.sql.tokenizer import Cursor
from assay.sql.types import read_column_list

_CLAUSES = ("PARTITIONED BY", "CLUSTER BY", "LOCATION", "COMMENT", "TBLPROPERTIES")
_TAGS = ("SET TAGS", "UNSET TAGS")
_NO_EFFECT = ("CLUSTER BY", *_TAGS)
_OVERWRITE = "Overwrite the table, with the option `overwriteSchema`."


def read_create(words: Cursor, *, replacing: bool) -> Write | CreateView:
    """What follows CREATE [OR REPLACE]."""
    temporary = bool(words.accept("TEMPORARY", "TEMP"))
    kind = words.accept("VIEW") or ("" if temporary else words.accept("TABLE", "EXTERNAL TABLE"))
    if not kind:
        hint = "Streaming tables and materialized views belong in the pipeline."
        raise refusal(words, "In a script, CREATE", hint)
    mode: Mode = "ignore" if words.accept("IF NOT EXISTS") else "replace" if replacing else "error"
    target = read_target(words)
    if kind != "VIEW":
        return _table(words, target, mode)
    query = _files(words, temporary=temporary) if words.accept("USING") else _view_query(words)
    return CreateView(name=target.name, query=query, mode=mode, temporary=temporary)


def read_alter(words: Cursor) -> Alter | Describe:
    target = read_target(words)
    if words.accept(*_NO_EFFECT):
        words.until()
        return Describe(target, "nothing")
    if words.accept("SET TBLPROPERTIES"):
        return Alter(
            target=target, properties=read_properties(words), operation="SET TBLPROPERTIES"
        )
    if words.accept("UNSET TBLPROPERTIES IF EXISTS", "UNSET TBLPROPERTIES"):
        gone = dict.fromkeys(words.wrapped(words.string))
        return Alter(target=target, properties=gone, operation="UNSET TBLPROPERTIES")
    if words.accept("ADD COLUMNS", "ADD COLUMN"):
        return Alter(target=target, added=_columns(words), operation="ADD COLUMNS")
    if words.accept("ADD CONSTRAINT"):
        key = CONSTRAINT + words.name().lower()
        if words.expect("CHECK", "PRIMARY KEY", "FOREIGN KEY") != "CHECK":
            words.until()  # keys only inform
            return Alter(target=target, operation="ADD CONSTRAINT")
        return Alter(target=target, properties={key: words.enclosed()}, operation="ADD CONSTRAINT")
    if words.accept("DROP CONSTRAINT IF EXISTS", "DROP CONSTRAINT"):
        key = CONSTRAINT + words.name().lower()
        return Alter(target=target, properties={key: None}, operation="DROP CONSTRAINT")
    if words.accept("ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE"):
        return _alter_column(words, target)
    raise refusal(words, "In ALTER TABLE,", _OVERWRITE)


def _alter_column(words: Cursor, target: Target) -> Alter | Describe:
    change = Alter(target=target, column=words.name(), operation="CHANGE COLUMN")
    if words.accept(*_TAGS):
        words.until()
        return Describe(target, "nothing")
    if nulls := words.accept("SET NOT NULL", "DROP NOT NULL"):
        return replace(change, nullable=nulls.startswith("DROP"))
    if words.sees("COMMENT"):
        return replace(change, comment=read_comment(words))
    raise refusal(words, "In ALTER TABLE,", _OVERWRITE)


def _view_query(words: Cursor) -> Relation:
    def column() -> str:
        name = words.name()
        read_comment(words)
        return quote(name)

    names = words.wrapped(column) if words.sees("(") else ()
    read_clauses(words, ("COMMENT", "TBLPROPERTIES"))
    words.expect("AS")
    query = read_query(words)
    if names:
        query.sql.query = f"SELECT * FROM ({query.sql.query}\n) AS named({', '.join(names)})"
    return query


def _table(words: Cursor, target: Target, mode: Mode) -> Write:
    if copied := words.accept("SHALLOW CLONE", "DEEP CLONE", "CLONE", "LIKE"):
        words.index -= len(copied.split())
        raise refusal(words, "In CREATE TABLE,", "Use CREATE TABLE ... AS SELECT.")
    has_columns = words.sees("(") and not words.sees("( SELECT")
    schema = _columns(words) if has_columns else None
    form = words.take().text.lower() if words.accept("USING") else "delta"
    clauses = read_clauses(words, _CLAUSES)
    options = (
        {k.lower(): v for k, v in read_properties(words).items()} if words.accept("OPTIONS") else {}
    )
    clauses |= read_clauses(words, _CLAUSES)
    words.accept("AS")
    return Write(
        target=Target(target.name, target.path or clauses.get("location") or options.get("path")),
        rows=None if words.done else read_query(words),
        mode=mode,
        format=form,
        schema=schema,
        partition_by=clauses.get("partition_by", ()),
        properties=clauses.get("properties", {}),
        comment=clauses.get("comment"),
        casting=schema is not None,
    )


def _columns(words: Cursor) -> StructType:
    enclosed = words.accept("(")
    listed = read_column_list(words, defaults=True)
    if listed.schema is None or listed.expectations:
        raise words.error("expected columns with their types")
    if enclosed:
        words.expect(")")
    return listed.schema


def _files(words: Cursor, *, temporary: bool) -> Relation:
    if not temporary:
        raise words.error("only a temporary view takes USING")
    made = Relation()
    made.read.data_source.format = words.take().text.lower()
    words.expect("OPTIONS")
    made.read.data_source.options.update(read_properties(words))
    return made
