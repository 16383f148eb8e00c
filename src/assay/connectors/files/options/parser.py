"""Reads the values of options, and refuses those that make no sense."""

import codecs
import re
from collections.abc import Mapping, Sequence

from pyspark.sql.types import StructType

from assay.connectors.files.options.read_options import (
    CsvOptions,
    JsonOptions,
    Options,
    ValueOptions,
)
from assay.connectors.files.schema.hints import parse_hints
from assay.connectors.files.values import date_patterns, dates
from assay.connectors.files.values.numbers import decimal_mark_of
from assay.engine.spark_compat.rowwise import moments
from assay.errors import CodeError, UnsupportedError, nearest
from assay.lake.parquet.rebase import Modes

FORMATS = ("json", "csv", "parquet", "text", "binaryFile")
_MODES = ("PERMISSIVE", "DROPMALFORMED", "FAILFAST")
_EVOLUTION = (
    *("addNewColumns", "addNewColumnsWithTypeWidening"),
    *("rescue", "failOnNewColumns", "none"),
)


class _Given(dict[str, str]):
    def text(self, name: str) -> str | None:
        return self.get(name.lower())

    def maybe(self, name: str) -> bool | None:
        word = self.choice(name, ("true", "false"))
        return None if word is None else word == "true"

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.maybe(name)
        return default if value is None else value

    def choice(self, name: str, choices: Sequence[str]) -> str | None:
        value = self.text(name)
        if value is None:
            return None
        for choice in choices:
            if choice.lower() == value.strip().lower():
                return choice
        raise CodeError(f"The option `{name}` cannot be `{value}`.", hint=nearest(value, choices))

    def character(self, name: str) -> str | None:
        value = self.text(name)
        if value is not None and (len(value) > 1 or not value.isascii()):
            raise CodeError(f"The option `{name}` must be one ASCII character, not `{value}`.")
        return None if value is None else value.strip("\0")


def parse_options(
    reader: str, plain: Mapping[str, str], schema: StructType | None, streaming: bool
) -> Options:
    """`reader` is in lower case, and `plain` has passed `option_names.checked`."""
    given = _Given(plain)
    loader = reader in ("cloudfiles", "read_files")
    format_ = format_of(reader, plain)
    evolution = _evolution(given, schema)
    values = _values(given)
    recursive = given.flag("recursiveFileLookup")
    partitions = given.text("partitionColumns")
    if partitions is None and recursive and not loader:
        partitions = ""
    typed = reader == "read_files" if loader else format_ != "csv" or given.flag("inferSchema")
    return Options(
        format=format_,
        auto_loader=loader,
        streaming=streaming,
        recursive=loader or recursive,
        strict_globs=not loader or given.flag("useStrictGlobber", reader == "read_files"),
        name_filter=given.text("pathGlobFilter"),
        modified_after=_instant(given, "modifiedAfter", values.zone),
        modified_before=_instant(given, "modifiedBefore", values.zone),
        include_existing=given.flag("includeExistingFiles", True) or not streaming,
        allow_overwrites=given.flag("allowOverwrites"),
        ignore_corrupt=given.flag("ignoreCorruptFiles"),
        ignore_missing=given.flag("ignoreMissingFiles"),
        schema=schema,
        hints={} if schema is not None else parse_hints(given.text("schemaHints") or ""),
        infer_types=given.flag("inferColumnTypes", typed),
        evolution=evolution,
        partition_columns=None if partitions is None else _names(partitions),
        base_path=given.text("basePath"),
        case_sensitive=given.flag("readerCaseSensitive", True),
        rescue_column=_rescue_column(given, loader, evolution, schema),
        corrupt_column=given.text("columnNameOfCorruptRecord") or "_corrupt_record",
        wants_corrupt_column=bool(given.text("columnNameOfCorruptRecord")),
        mode=given.choice("mode", _MODES),
        encoding=_encoding(given.text("encoding")),
        whole_text=given.flag("wholeText"),
        line_sep=_line_sep(given.text("lineSep"), format_),
        csv=_csv(given, reader == "read_files" or (loader and schema is None)),
        json=_json(given),
        rebase=Modes(_rebase(given, "datetimeRebaseMode"), _rebase(given, "int96RebaseMode")),
        values=values,
    )


def format_of(reader: str, options: Mapping[str, str]) -> str | None:
    """In lower case. None if `read_files` is to detect it."""
    stated = (v for k, v in options.items() if k.lower() in ("format", "cloudfiles.format"))
    name = next(stated, None) if reader in ("cloudfiles", "read_files") else reader
    if name is None and reader == "cloudfiles":
        raise CodeError(
            "cloudFiles needs the option `cloudFiles.format`.", hint=f"One of {', '.join(FORMATS)}."
        )
    if name is None or name.lower() in (known.lower() for known in FORMATS):
        return name and name.lower()
    raise UnsupportedError(
        f"The file format `{name}` is not supported.", hint=nearest(name, FORMATS)
    )


def _evolution(given: _Given, schema: StructType | None) -> str:
    mode = given.choice("schemaEvolutionMode", _EVOLUTION)
    if schema is None:
        return mode or "addNewColumns"
    if mode and mode.startswith("addNewColumns"):
        raise CodeError(
            f"The schemaEvolutionMode `{mode}` cannot be used with a given schema.",
            hint="Give the types as `schemaHints` instead, or choose `rescue`.",
        )
    return mode or "none"


def _rescue_column(
    given: _Given, loader: bool, evolution: str, schema: StructType | None
) -> str | None:
    if name := given.text("rescuedDataColumn"):
        return name
    if schema is None:
        return "_rescued_data" if loader and evolution != "none" else None
    listed = loader and "_rescued_data" in schema.names
    return "_rescued_data" if listed or evolution == "rescue" else None


def _names(listed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in listed.split(",") if name.strip())


def _instant(given: _Given, name: str, zone: str) -> int | None:
    """In nanoseconds, as files' times are."""
    text = given.text(name)
    if text is None:
        return None
    moment = dates.read_moment(re.sub(r" UTC([+-]\d)$", r"\1", text), frozenset())
    if moment is None:
        raise CodeError(f"The option `{name}` must be a time like 2026-03-14T09:00:00: `{text}`.")
    return moment.instant(zone) * 1000


def _encoding(name: str | None) -> str | None:
    if name is None:
        return None
    try:
        "".encode(name)
    except LookupError:
        known = ("UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE", "ISO-8859-1", "windows-1252")
        raise CodeError(f"Unknown encoding `{name}`.", hint=nearest(name, known)) from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _line_sep(sep: str | None, format_: str | None) -> str | None:
    if format_ == "text":
        return sep or None
    if sep not in (None, "\n", "\r\n", "\r"):
        raise UnsupportedError(f"The option `lineSep` = {sep!r} is supported for text only.")
    return None


def _csv(given: _Given, header_by_default: bool) -> CsvOptions:
    sep, skip, quote = given.text("sep"), given.text("skipRows"), given.character("quote")
    if sep is not None:
        sep = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), sep)
        sep = sep.replace("\\t", "\t").replace("\\\\", "\\")
        if not sep or "\n" in sep or "\r" in sep:
            raise CodeError("The option `sep` cannot be empty or hold a line end.")
    if skip is not None and not skip.isdecimal():
        raise CodeError(f"The option `skipRows` must be a count of rows, not `{skip}`.")
    return CsvOptions(
        header=given.maybe("header"),
        header_by_default=header_by_default,
        multi_line=given.maybe("multiLine"),
        sep=sep,
        quote=quote,
        escape=given.character("escape"),
        comment=given.character("comment") or None,
        skip_rows=None if skip is None else int(skip),
        by_position=given.maybe("enforceSchema"),
        null_value=given.text("nullValue") or None,
        empty_value=given.text("emptyValue") or None,
        trim_left=given.maybe("ignoreLeadingWhiteSpace"),
        trim_right=given.flag("ignoreTrailingWhiteSpace"),
    )


def _json(given: _Given) -> JsonOptions:
    return JsonOptions(
        multi_line=given.maybe("multiLine"),
        single_quotes=given.flag("allowSingleQuotes", True),
        comments=given.flag("allowComments"),
        bare_names=given.flag("allowUnquotedFieldNames"),
        control_characters=given.flag("allowUnquotedControlChars"),
        non_numbers=given.flag("allowNonNumericNumbers", True),
        primitives_as_text=given.flag("primitivesAsString"),
        infer_timestamps=given.flag("inferTimestamp"),
    )


def _rebase(given: _Given, name: str) -> str:
    return given.choice(name, ("CORRECTED", "LEGACY", "EXCEPTION")) or "CORRECTED"


def _zone(name: str) -> str:
    if known := next((one for one in (name, name.upper()) if moments.zone_named(one)), None):
        return known
    raise CodeError(
        f"Unknown time zone `{name}`.", hint="Use a name like Europe/Berlin, or +01:00."
    )


def _values(given: _Given) -> ValueOptions:
    zone, locale = _zone(given.text("timeZone") or "UTC"), given.text("locale")
    written = [given.text(f"{kind}Format") for kind in ("date", "timestamp", "timestampNTZ")]
    patterns = [date_patterns.checked(one) if one else None for one in written]
    words = (("nanValue", "nan"), ("positiveInf", "inf"), ("negativeInf", "-inf"))
    return ValueOptions(
        zone=zone,
        date_format=patterns[0],
        timestamp_format=patterns[1],
        local_timestamp_format=patterns[2],
        decimal_mark=decimal_mark_of(locale) if locale else None,
        non_numbers=tuple((word, means) for name, means in words if (word := given.text(name))),
        prefer_date=given.flag("preferDate", True),
    )
