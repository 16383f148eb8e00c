"""Data types and column lists, from DDL or from Spark's JSON form."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pyspark.errors import PySparkException
from pyspark.sql import types as T

from assay.errors import CodeError, Place, UnsupportedError, nearest
from assay.sql.tokenizer import Cursor, Text

Action = Literal["warn", "drop", "fail"]

_PLAIN: dict[str, T.DataType] = {
    name: data_type
    for names, data_type in [
        ("BOOLEAN", T.BooleanType()),
        ("TINYINT BYTE", T.ByteType()),
        ("SMALLINT SHORT", T.ShortType()),
        ("INT INTEGER", T.IntegerType()),
        ("BIGINT LONG", T.LongType()),
        ("FLOAT REAL", T.FloatType()),
        ("DOUBLE", T.DoubleType()),
        ("STRING", T.StringType()),
        ("BINARY", T.BinaryType()),
        ("DATE", T.DateType()),
        ("TIMESTAMP TIMESTAMP_LTZ", T.TimestampType()),
        ("TIMESTAMP_NTZ", T.TimestampNTZType()),
        ("VARIANT", T.VariantType()),
        ("VOID", T.NullType()),
    ]
    for name in names.split()
}
YEAR_MONTH = ("YEAR", "MONTH")
DAY_TIME = ("DAY", "HOUR", "MINUTE", "SECOND")
DEFAULT = "assay.default"
"""In a column's metadata: the SQL of its value, for a write that gives none."""

_KEYS = ("PRIMARY KEY", "FOREIGN KEY")


@dataclass(frozen=True)
class ExpectationClause:
    name: str
    text: str
    action: Action
    place: Place | None = None


@dataclass(frozen=True)
class ColumnList:
    """What stands in parentheses after a table's name."""

    schema: T.StructType | None = None  # None if no column has a type
    expectations: tuple[ExpectationClause, ...] = ()
    untyped: tuple[tuple[str, str | None], ...] = ()  # name and comment of columns with no type


def parse_type(ddl: str) -> T.DataType:
    """A type such as `array<int>`. A list of columns gives a struct."""
    if ddl.lstrip().startswith(("{", '"')):
        return _from_json(ddl)
    words = Cursor(Text(ddl))
    try:
        data_type = read_type(words)
        words.expect_end()
    except CodeError:
        if len(words.words) < 3 or words.words[1].key in ("<", "("):
            raise
        return _typed(parse_column_list(ddl), ddl)
    return data_type


def parse_schema(ddl: str) -> T.StructType:
    """Columns, as `a INT, b STRING`, as `struct<...>` or as JSON."""
    return _typed(parse_column_list(ddl), ddl)


def parse_column_list(ddl: str, place: Place | None = None) -> ColumnList:
    """Like `parse_schema`, for text that may also hold `CONSTRAINT ... EXPECT` items."""
    if ddl.lstrip().startswith("{"):
        return _whole(_from_json(ddl))
    words = Cursor(Text(ddl, place))
    found = _whole(read_type(words)) if words.sees("STRUCT <") else read_column_list(words)
    words.expect_end()
    return found


def _whole(data_type: T.DataType) -> ColumnList:
    if not isinstance(data_type, T.StructType):
        raise CodeError(f"A schema must list columns, but this is {data_type.simpleString()}.")
    return ColumnList(data_type)


def _typed(found: ColumnList, ddl: str) -> T.StructType:
    if found.schema is None or found.expectations:
        raise CodeError(f"{ddl!r} is not a schema.", hint="Write it as 'id INT, name STRING'.")
    return found.schema


def _from_json(text: str) -> T.DataType:
    try:
        return T._parse_datatype_json_value(json.loads(text))
    except (ValueError, KeyError, TypeError, PySparkException) as error:
        raise CodeError(f"The JSON form of a type cannot be read: {error}") from error


def read_type(words: Cursor) -> T.DataType:
    if nested := words.accept("ARRAY <", "MAP <", "STRUCT <"):
        data_type = _read_nested(words, nested)
        words.expect(">")
        return data_type
    if words.accept("STRUCT <>"):
        return T.StructType()
    if words.accept("DECIMAL", "DEC", "NUMERIC"):
        return _read_decimal(words)
    if words.accept("VARCHAR", "CHAR", "CHARACTER"):
        words.wrapped(words.integer)
        return T.StringType()
    if words.accept("TIME"):
        return T.TimeType(*words.wrapped(words.integer)[:1] if words.sees("(") else ())
    if words.accept("INTERVAL"):
        return _read_interval(words)
    if words.peek().key not in _PLAIN:
        error = words.error("expected a data type")
        error.hint = nearest(words.peek().text, [*_PLAIN, "DECIMAL", "ARRAY", "MAP", "STRUCT"])
        raise error
    data_type = _PLAIN[words.take().key]
    if words.accept("COLLATE") and words.name().upper() != "UTF8_BINARY":
        raise UnsupportedError("COLLATE is not supported.", place=words.place)
    return data_type


def _read_nested(words: Cursor, opening: str) -> T.DataType:
    if opening == "STRUCT <":
        fields = [] if words.sees(">") else words.several(lambda: _read_field(words))
        return T.StructType(fields)
    first = read_type(words)
    if opening == "ARRAY <":
        return T.ArrayType(first)
    words.expect(",")
    return T.MapType(first, read_type(words))


def _read_decimal(words: Cursor) -> T.DecimalType:
    sizes = words.wrapped(words.integer) if words.sees("(") else [10]
    precision, scale = [*sizes, 0, 0][:2]
    if len(sizes) > 2 or not (0 <= scale <= precision and 1 <= precision <= 38):
        raise words.error("a decimal has 1 to 38 digits, and a scale no larger than that")
    return T.DecimalType(precision, scale)


def _read_interval(words: Cursor) -> T.DataType:
    first = words.accept(*YEAR_MONTH, *DAY_TIME)
    if not first:
        return T.CalendarIntervalType()
    units = YEAR_MONTH if first in YEAR_MONTH else DAY_TIME
    return interval_type(first, words.expect(*units) if words.accept("TO") else first)


def interval_type(first: str, last: str) -> T.DataType:
    if first in YEAR_MONTH:
        return T.YearMonthIntervalType(YEAR_MONTH.index(first), YEAR_MONTH.index(last))
    return T.DayTimeIntervalType(DAY_TIME.index(first), DAY_TIME.index(last))


def read_column_list(words: Cursor, *, defaults: bool = False) -> ColumnList:
    """Columns and constraints, up to a closing parenthesis or the end."""
    fields, expectations, untyped = [], [], []
    while not (words.done or words.sees(")")):
        if words.sees(*_KEYS) or (words.sees("CONSTRAINT") and words.peek(2).key != ","):
            expectations += _read_constraint(words)
        elif words.peek(1).key in (",", ")", "COMMENT", "MASK") or words.peek(1).kind == "end":
            untyped.append((words.name(), _read_options(words)[1].get("comment")))
        else:
            fields.append(_read_field(words, defaults=defaults))
        if not words.accept(",") and not words.sees("CONSTRAINT"):
            break
    if fields and untyped:
        raise CodeError(f"Column `{untyped[0][0]}` has no type.", place=words.place)
    return ColumnList(T.StructType(fields) if fields else None, tuple(expectations), tuple(untyped))


def _read_constraint(words: Cursor) -> list[ExpectationClause]:
    place = words.place
    name = words.name() if words.accept("CONSTRAINT") else ""
    if words.sees("CHECK"):
        hint = "Write EXPECT (...) ON VIOLATION FAIL UPDATE."
        raise UnsupportedError("CHECK constraints are not supported.", hint=hint, place=place)
    if words.expect("EXPECT", *_KEYS) != "EXPECT":
        words.until(",", ")")  # keys only inform: Lakeflow does not enforce them either
        return []
    text = words.enclosed()
    action: Action = "warn"
    if words.accept("ON VIOLATION"):
        action = "drop" if words.expect("DROP ROW", "FAIL UPDATE") == "DROP ROW" else "fail"
    return [ExpectationClause(name, text, action, place)]


def _read_field(words: Cursor, *, defaults: bool = False) -> T.StructField:
    name = words.name()
    words.accept(":")
    data_type = read_type(words)
    return T.StructField(name, data_type, *_read_options(words, defaults=defaults))


def _read_options(words: Cursor, *, defaults: bool = False) -> tuple[bool, dict[str, Any]]:
    """Whether the column may be NULL, and its metadata."""
    nullable = True
    metadata: dict[str, Any] = {}
    while True:
        if words.accept("NOT NULL"):
            nullable = False
        elif words.accept("COMMENT"):
            metadata["comment"] = words.string()
        elif words.accept("GENERATED"):
            metadata |= _read_generated(words)
        elif words.sees("MASK"):
            hint = "Anyone who can read the table's files sees every value. Mask it in a query."
            raise UnsupportedError(
                "A column MASK cannot be enforced.", hint=hint, place=words.place
            )
        elif defaults and words.accept("DEFAULT"):
            metadata[DEFAULT] = words.until(",", ")", "COMMENT", "NOT NULL", "CONSTRAINT", *_KEYS)
        elif words.sees("DEFAULT"):
            hint = "Give the value in the query."
            raise UnsupportedError("DEFAULT is not supported.", hint=hint, place=words.place)
        elif not _skip_key(words):
            return nullable, metadata


def _skip_key(words: Cursor) -> bool:
    if words.sees("CONSTRAINT") and words.peek(2).key in ("PRIMARY", "FOREIGN", "REFERENCES"):
        words.index += 2
    if words.accept("REFERENCES"):
        words.dotted()
        if words.sees("("):
            words.enclosed()
        return True
    options = ("NOT ENFORCED", "RELY", "NORELY", "DEFERRABLE", "INITIALLY DEFERRED", "MATCH FULL")
    return bool(words.accept(*_KEYS, *options))


def _read_generated(words: Cursor) -> dict[str, Any]:
    always = words.expect("ALWAYS AS", "BY DEFAULT AS") == "ALWAYS AS"
    if always and words.sees("("):
        return {"delta.generationExpression": words.enclosed()}
    words.expect("IDENTITY")
    given = {"START WITH": 1, "INCREMENT BY": 1}
    if words.accept("("):
        while phrase := words.accept(*given):
            given[phrase] = words.integer()
        if given["INCREMENT BY"] == 0:
            raise words.error("an identity column cannot step by 0")
        words.expect(")")
    return {
        "delta.identity.start": given["START WITH"],
        "delta.identity.step": given["INCREMENT BY"],
        "delta.identity.allowExplicitInsert": not always,
    }
