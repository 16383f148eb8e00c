"""Writes rows as CSV or JSON Lines, as Spark spells them."""

import codecs
import gzip
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from pyspark.sql.types import AtomicType, BinaryType, StringType, StructField

from assay.engine.engine import Engine
from assay.errors import CodeError, UnsupportedError
from assay.logical import build
from assay.logical.build import call, column, literal
from assay.logical.tree import Expression, Relation
from assay.sql.commands.records import Write

_SHARED = {"compression", "encoding", "charset", "dateformat", "timestampformat"}
OPTIONS = {
    "json": {*_SHARED, "ignorenullfields"},
    "csv": {*_SHARED, "sep", "delimiter", "quote", "escape", "quoteall", "nullvalue"},
}
_FOR_TO_JSON = ("dateFormat", "timestampFormat", "ignoreNullFields")
_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_UNSAFE = {ord(letter): f"%{ord(letter):02X}" for letter in "\"#%'*/:=?\\{[]^\n\r\t\0"}


def write_lines(
    engine: Engine, rows: Relation, folder: Path, asked: Write, parts: dict[str, Expression]
) -> None:
    """`parts` give the text that each partition column has in a folder's name."""
    fields = [field for field in engine.schema(rows) if field.name not in parts]
    is_csv = asked.format == "csv"
    line = _csv_line([_text(f, asked) for f in fields], asked) if is_csv else _json(fields, asked)
    header = _header(engine, fields, asked) if is_csv and asked.is_on("header") else []
    outputs = [build.alias(one, f"c{at}") for at, one in enumerate([line, *parts.values()])]
    if not parts:
        _append(folder, header, [], asked)  # no rows still make a file
    for batch in engine.stream(build.select(rows, outputs)).batches:
        grouped: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for text, *values in zip(*(one.to_pylist() for one in batch.columns), strict=True):
            grouped[tuple(values)].append(text)
        for key, texts in grouped.items():
            _append(
                partition_folder(folder, dict(zip(parts, key, strict=True))), header, texts, asked
            )


def partition_folder(folder: Path, values: Mapping[str, str]) -> Path:
    pairs = ((name.translate(_UNSAFE), text.translate(_UNSAFE)) for name, text in values.items())
    return folder.joinpath(*map("=".join, pairs))


def _append(folder: Path, header: list[str], texts: list[str], asked: Write) -> None:
    file = folder / f"lines.{asked.format}{'.gz' * _is_zipped(asked)}"
    folder.mkdir(parents=True, exist_ok=True)
    lines = texts if file.exists() else [*header, *texts]
    with _opened(file, asked) as opened:
        opened.writelines(f"{text}\n" for text in lines)


def _is_zipped(asked: Write) -> bool:
    compression = asked.options.get("compression", "none").lower()
    if compression not in ("none", "uncompressed", "gzip"):
        message = f"The compression `{compression}` is not supported for {asked.format} files."
        raise UnsupportedError(message, hint="Use gzip.")
    return compression == "gzip"


def _opened(file: Path, asked: Write) -> TextIO:
    encoding = asked.options.get("encoding", asked.options.get("charset", "utf-8"))
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise CodeError(f"There is no encoding `{encoding}`.") from None
    # Like Java, this writes `?` for a letter that the encoding lacks.
    if _is_zipped(asked):
        return gzip.open(file, "at", encoding=encoding, errors="replace", newline="")
    return file.open("a", encoding=encoding, errors="replace", newline="")


def _json(fields: list[StructField], asked: Write) -> Expression:
    given = [(key, asked.options.get(key.lower())) for key in _FOR_TO_JSON]
    options = [literal(part) for pair in given if pair[1] is not None for part in pair]
    record = call("struct", *(column(field.name) for field in fields))
    return call("to_json", record, *([call("map", *options)] if options else []))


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
