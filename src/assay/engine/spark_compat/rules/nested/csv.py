"""The CSV functions."""

from pyspark.sql.types import StructType, VariantType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import csv_reader, csv_writer, inferred_types
from assay.engine.spark_compat.rowwise.csv_reader import CsvReader
from assay.engine.spark_compat.rowwise.csv_text import Dialect
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.nested.format_options import (
    Options,
    has_durations,
    options_at,
    type_at,
    with_durations_as_text,
)
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, lit
from assay.errors import CodeError

RULES = Family()

_ESCAPED = {r"\t": "\t", r"\r": "\r", r"\b": "\b", r"\f": "\f", r"\"": '"', r"\'": "'", r"\\": "\\"}


@RULES.rule("from_csv")
def read(call: Call) -> Value:
    schema = type_at(call, 1)
    if not isinstance(schema, StructType) or any(t.is_nested(it.dataType) for it in schema):
        raise CodeError("The schema of `from_csv` must be a struct, with no nested field.")
    if has_durations(schema) or VariantType() in t.leaves(schema):
        raise call.refusal("with INTERVAL, TIME or VARIANT in its schema")
    reader = _reader(schema, options_at(call, 2))
    return in_python(csv_reader.from_csv, schema, call.args[0], given=(reader,))


@RULES.rule("to_csv")
def write(call: Call) -> Value:
    row, options = with_durations_as_text(call, call.args[0]), options_at(call, 1)
    if VariantType() in t.leaves(row.type):
        raise call.mismatch()
    dialect = _dialect(options, writing=True)
    writer = csv_writer.CsvWriter(dialect, options.times, options.text("nullValue"))
    return in_python(csv_writer.to_csv, t.STRING, row, given=(row.type, writer))


@RULES.rule("schema_of_csv")
def infer(call: Call) -> Value:
    line, options = folded(call, 0), options_at(call, 1)
    if not line:
        raise CodeError("`schema_of_csv` needs a line of CSV.")
    reader, prefers_date = _reader(StructType(), options), options.flag("preferDate", default=True)
    return lit(inferred_types.spelt(csv_reader.schema_of_csv(line, reader, prefers_date), "STRUCT"))


def _reader(schema: StructType, options: Options) -> CsvReader:
    if options.text("comment"):
        raise options.call.refusal("with the option comment")
    return CsvReader(
        schema,
        _dialect(options, writing=False),
        options.times,
        null=options.text_or("nullValue", ""),
        not_finite=(
            options.text_or("nanValue", "NaN"),
            options.text_or("positiveInf", "Inf"),
            options.text_or("negativeInf", "-Inf"),
        ),
        corrupt_column=options.corrupt_column(schema),
        fail_fast=options.fail_fast,
    )


def _dialect(options: Options, *, writing: bool) -> Dialect:
    def letter(key: str, default: str) -> str:
        if len(given := options.text_or(key, default)) > 1:
            raise CodeError(f"The option {key} of `{options.call.name}` must be one character.")
        return given or "\0"

    separator = options.text_or("sep", options.text_or("delimiter", ","))
    if not separator:
        raise CodeError(f"The separator of `{options.call.name}` cannot be empty.")
    if "\\" in separator and separator not in _ESCAPED:
        raise options.call.refusal(f"with the separator {separator}")
    return Dialect(
        separator=_ESCAPED.get(separator, separator),
        quote=letter("quote", '"'),
        escape=letter("escape", "\\"),
        trims_start=options.flag("ignoreLeadingWhiteSpace", default=writing),
        trims_end=options.flag("ignoreTrailingWhiteSpace", default=writing),
        empty=options.text_or("emptyValue", '""' if writing else ""),
        comment=options.text_or("comment", ""),
        quotes_all=options.flag("quoteAll"),
        escapes_quotes=options.flag("escapeQuotes", default=True),
    )
