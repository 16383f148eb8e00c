"""The options that only a read of CSV takes."""

import re
from dataclasses import dataclass

from assay.connectors.options import GivenOptions
from assay.errors import CodeError


@dataclass(frozen=True)
class CsvOptions:
    """None stands for an option that the user left to the file."""

    header: bool | None
    multi_line: bool | None
    sep: str | None
    quote: str | None
    escape: str | None
    comment: str | None
    skip_rows: int | None
    by_position: bool | None
    null_value: str | None
    empty_value: str | None
    trim_left: bool | None
    trim_right: bool


def csv_options(given: GivenOptions) -> CsvOptions:
    sep = given.text("delimiter" if given.text("sep") is None else "sep")
    skip, quote = given.text("skipRows"), _character(given, "quote")
    if sep is not None:
        sep = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), sep)
        sep = sep.replace("\\t", "\t").replace("\\\\", "\\")
        if not sep or "\n" in sep or "\r" in sep:
            raise CodeError("The option `sep` cannot be empty or hold a line end.")
    if skip is not None and not skip.isdecimal():
        raise CodeError(f"The option `skipRows` must be a count of rows, not `{skip}`.")
    return CsvOptions(
        header=given.maybe("header"),
        multi_line=given.maybe("multiLine"),
        sep=sep,
        quote=quote,
        escape=_character(given, "escape"),
        comment=_character(given, "comment") or None,
        skip_rows=None if skip is None else int(skip),
        by_position=given.maybe("enforceSchema"),
        null_value=given.text("nullValue") or None,
        empty_value=given.text("emptyValue") or None,
        trim_left=given.maybe("ignoreLeadingWhiteSpace"),
        trim_right=given.flag("ignoreTrailingWhiteSpace"),
    )


def _character(given: GivenOptions, name: str) -> str | None:
    value = given.text(name)
    if value is not None and (len(value) > 1 or not value.isascii()):
        raise CodeError(f"The option `{name}` must be one ASCII character, not `{value}`.")
    return None if value is None else value.strip("\0")
