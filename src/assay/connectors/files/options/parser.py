"""Reads the values of options, and refuses those that make no sense."""

import codecs
import re
from collections.abc import Mapping

from pyspark.sql.types import StructType

from assay.connectors.files.formats.file_format import FileFormat
from assay.connectors.files.formats.registry import FORMATS, UNDETECTED
from assay.connectors.files.options.read_options import (
    AUTO_LOADERS,
    Options,
    ValueOptions,
)
from assay.connectors.files.schema.hints import parse_hints
from assay.connectors.files.values import date_patterns, dates
from assay.connectors.files.values.numbers import decimal_mark_of
from assay.connectors.options import GivenOptions
from assay.engine.spark_compat.rowwise import moments
from assay.errors import CodeError, UnsupportedError, nearest

_MODES = ("PERMISSIVE", "DROPMALFORMED", "FAILFAST")
_EVOLUTION = (
    *("addNewColumns", "addNewColumnsWithTypeWidening"),
    *("rescue", "failOnNewColumns", "none"),
)


def parse_options(
    reader: str, plain: Mapping[str, str], schema: StructType | None, streaming: bool
) -> Options:
    """`reader` is in lower case, and `plain` has passed `names.checked`."""
    given = GivenOptions(plain)
    loader = reader in AUTO_LOADERS
    format_ = format_of(reader, plain)
    evolution = _evolution(given, schema)
    values = _values(given)
    recursive = given.flag("recursiveFileLookup")
    partitions = given.text("partitionColumns")
    if partitions is None and recursive and not loader:
        partitions = ""
    typed = reader == "read_files" if loader else format_.infers_types(given)
    # A wrong value is refused whichever format its option belongs to.
    own = {each.name: each.parse_options(given) for each in FORMATS.values()}
    return Options(
        format=format_,
        own=own.get(format_.name),
        reader=reader,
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
        line_sep=_line_sep(given.text("lineSep"), format_),
        values=values,
    )


def format_of(reader: str, options: Mapping[str, str]) -> FileFormat:
    """UNDETECTED if `read_files` is to tell it from the names of the files."""
    names = [each.name for each in FORMATS.values()]
    stated = (v for k, v in options.items() if k.lower() in ("format", "cloudfiles.format"))
    name = next(stated, None) if reader in AUTO_LOADERS else reader
    if name is None and reader == "cloudfiles":
        raise CodeError(
            "cloudFiles needs the option `cloudFiles.format`.", hint=f"One of {', '.join(names)}."
        )
    if name is None:
        return UNDETECTED
    if name.lower() in FORMATS:
        return FORMATS[name.lower()]
    raise UnsupportedError(f"The file format `{name}` is not supported.", hint=nearest(name, names))


def _evolution(given: GivenOptions, schema: StructType | None) -> str:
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
    given: GivenOptions, loader: bool, evolution: str, schema: StructType | None
) -> str | None:
    if name := given.text("rescuedDataColumn"):
        return name
    if schema is None:
        return "_rescued_data" if loader and evolution != "none" else None
    listed = loader and "_rescued_data" in schema.names
    return "_rescued_data" if listed or evolution == "rescue" else None


def _names(listed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in listed.split(",") if name.strip())


def _instant(given: GivenOptions, name: str, zone: str) -> int | None:
    """In nanoseconds, as files' times are."""
    text = given.text(name)
    if text is None:
        return None
    moment = dates.read_moment(re.sub(r" UTC([+-]\d)$", r"\1", text))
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


def _line_sep(sep: str | None, format_: FileFormat) -> str | None:
    if format_.takes_any_line_sep:
        return sep or None
    if sep not in (None, "\n", "\r\n", "\r"):
        raise UnsupportedError(f"The option `lineSep` = {sep!r} is supported for text only.")
    return None


def _zone(name: str) -> str:
    if known := next((one for one in (name, name.upper()) if moments.zone_named(one)), None):
        return known
    raise CodeError(
        f"Unknown time zone `{name}`.", hint="Use a name like Europe/Berlin, or +01:00."
    )


def _values(given: GivenOptions) -> ValueOptions:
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
