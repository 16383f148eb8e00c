"""`from_csv` and `schema_of_csv`. A field that cannot be read is NULL, and the others are kept."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import numbers
from assay.engine.spark_compat.rowwise.csv_text import Dialect
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats
from assay.engine.spark_compat.rowwise.time_patterns import parse_moment
from assay.engine.spark_compat.types import decimal_type

_WHOLE = re.compile(r"[+-]?0*\d{1,19}")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?")
_NOT_JAVAS = re.compile(r"(?![+-]?(NaN|Infinity)$)(?i:[+-]?(inf|nan))")


@dataclass(frozen=True)
class CsvReader:
    schema: T.StructType
    dialect: Dialect
    times: TimeFormats
    null: str
    not_finite: tuple[str, str, str]
    """The words for NaN, infinity and its negative."""
    corrupt_column: str
    fail_fast: bool

    @cached_property
    def fields(self) -> list[tuple[str, Callable[[str], Any]]]:
        read = (it for it in self.schema if it.name != self.corrupt_column)
        return [(it.name, self.converter(it.dataType)) for it in read]

    def converter(self, to: T.DataType) -> Callable[[str], Any]:
        """It gives None for text that is no such value."""
        if t.is_integral(to):
            return lambda it: _whole(it, t.BITS[to])
        if to in t.FLOATS:
            words = dict(zip(self.not_finite, (math.nan, math.inf, -math.inf), strict=True))
            return lambda it: words[it] if it in words else _float(it)
        if isinstance(to, T.DecimalType):
            return lambda it: _decimal(it, to)
        if to in t.MOMENTS:
            return lambda it: self.times.read(it, to)
        if to == t.BOOLEAN:
            return lambda it: {"true": True, "false": False}.get(it.lower())
        return str.encode if to == t.BINARY else str


def from_csv(line: str, reader: CsvReader) -> dict[str, Any]:
    texts = reader.dialect.split(line) if line else []
    row, is_malformed = {}, len(texts) != len(reader.fields)
    for (name, convert), text in zip(reader.fields, texts, strict=False):
        if text is not None and text != reader.null:
            row[name] = convert(text)
            is_malformed |= row[name] is None
    if is_malformed and reader.fail_fast:
        raise ValueError(f"[MALFORMED_RECORD_IN_PARSING] from_csv cannot read {line[:200]}")
    if is_malformed and line:
        row[reader.corrupt_column] = re.sub(r"(\r?\n|\r)\Z", "", line)
    return row


def schema_of_csv(line: str, reader: CsvReader, prefers_date: bool) -> T.StructType:
    def type_of(text: str | None) -> T.DataType:
        if not text or text == reader.null:
            return t.STRING
        for whole in (t.INT, t.LONG):
            if reader.converter(whole)(text) is not None:
                return whole
        if _DECIMAL.fullmatch(text):
            found = decimal_type(Decimal(text))
            if Decimal(text).as_tuple().exponent == 0 and found.precision <= t.MAX_DIGITS:
                return found
        if reader.converter(t.DOUBLE)(text) is not None:
            return t.DOUBLE
        if prefers_date and parse_moment(text, reader.times.date or "yyyy-MM-dd", None) is not None:
            return t.DATE
        others = (it for it in (t.TIMESTAMP, t.BOOLEAN) if reader.converter(it)(text) is not None)
        return next(others, t.STRING)

    texts = enumerate(reader.dialect.split(line))
    return T.StructType([T.StructField(f"_c{at}", type_of(it)) for at, it in texts])


def _whole(text: str, bits: int) -> int | None:
    number = int(text) if _WHOLE.fullmatch(text) else None
    return number if number is not None and numbers.wrap(number, bits) == number else None


def _float(text: str) -> float | None:
    return None if _NOT_JAVAS.match(text.strip(numbers.BLANKS)) else numbers.parse_double(text)


def _decimal(text: str, to: T.DecimalType) -> Decimal | None:
    text = text.replace(",", "")
    return numbers.fit(Decimal(text), to.precision, to.scale) if _DECIMAL.fullmatch(text) else None
