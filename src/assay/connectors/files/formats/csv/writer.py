"""Writes rows as CSV, as Spark does."""

from pyspark.sql.types import AtomicType, BinaryType, StringType, StructField

from assay.connectors.files.formats.file_format import FileWrite
from assay.connectors.files.line_writer import write_lines
from assay.engine.engine import Engine
from assay.errors import CodeError, UnsupportedError
from assay.logical import build
from assay.logical.build import call, column, literal
from assay.logical.tree import Expression, Relation
from assay.sql.commands.records import Write

_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSS"


def write_csv(files: FileWrite) -> None:
    fields, asked = files.fields, files.asked
    line = _csv_line([_text(field, asked) for field in fields], asked)
    write_lines(files, line, _header(files.engine, fields, asked) if asked.is_on("header") else [])


def _header(engine: Engine, fields: list[StructField], asked: Write) -> list[str]:
    one = Relation()
    one.range.end = one.range.step = 1
    line = _csv_line([literal(field.name) for field in fields], asked)
    return [engine.collect(build.select(one, [line]))[0][0].as_py()]


def _text(field: StructField, asked: Write) -> Expression:
    if not isinstance(field.dataType, AtomicType) or field.dataType == BinaryType():
        raise CodeError(f"CSV cannot hold `{field.name}`, a {field.dataType.typeName()}.")
    pattern = {
        "date": asked.options.get("dateformat"),
        "timestamp": asked.options.get("timestampformat", f"{_TIME}XXX"),
        "timestamp_ntz": _TIME,
    }.get(field.dataType.typeName())
    value = column(field.name)
    return (
        call("date_format", value, literal(pattern)) if pattern else build.cast(value, StringType())
    )


def _csv_line(texts: list[Expression], asked: Write) -> Expression:
    """Trimmed, quoted where needed, and by default with a backslash for an escape."""
    options = asked.options
    separator = options.get("sep", options.get("delimiter", ",")).replace("\\t", "\t")
    quote, escape = options.get("quote", '"'), options.get("escape", "\\")
    if len(quote) != 1 or len(escape) != 1:
        raise UnsupportedError("In writing CSV, `quote` and `escape` must be one letter each.")
    always, null = asked.is_on("quoteAll"), options.get("nullvalue", "")

    def field(text: Expression) -> Expression:
        text = escaped = call("trim", text)
        for letter in dict.fromkeys((escape, quote)):
            escaped = call("replace", escaped, literal(letter), literal(escape + letter))
        special = [call("contains", text, literal(part)) for part in (separator, quote, "\n", "\r")]
        needs_quotes = build.any_of([call("==", text, literal("")), *special])
        quoted = call("concat", literal(quote), escaped, literal(quote))
        spelt = quoted if always else call("when", needs_quotes, quoted, text)
        return call("coalesce", spelt, literal(f"{quote}{null}{quote}" if always else null))

    return call("concat_ws", literal(separator), *map(field, texts))
