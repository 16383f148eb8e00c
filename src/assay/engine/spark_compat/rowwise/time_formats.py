"""Dates and timestamps in JSON and CSV, whose options say how they are written."""

import re
from dataclasses import dataclass

from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import moments
from assay.engine.spark_compat.rowwise.time_patterns import format_moment, parse_moment

_CLOCK = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_ZONED = re.compile(r":[\d.]+\s*[^\d.:\s]")


@dataclass(frozen=True)
class TimeFormats:
    zone: str
    date: str | None = None
    timestamp: str | None = None
    local_timestamp: str | None = None

    def read(self, text: str, to: DataType) -> int | None:
        if to == t.DATE:
            if self.date is None:
                return moments.parse_date(text.replace("GMT", "", 1))
            local = parse_moment(text, self.date, None)
            return None if local is None else local // moments.DAY
        if to == t.TIMESTAMP:
            if self.timestamp:
                return parse_moment(text, self.timestamp, self.zone)
            found = moments.parse_timestamp(text, self.zone)
            if found is None and "GMT" in text:
                return moments.parse_timestamp(text.replace("GMT", "", 1), self.zone)
            return found
        if self.local_timestamp:
            return parse_moment(text, self.local_timestamp, None)
        return None if _ZONED.search(text) else moments.parse_timestamp(text, None)

    def write(self, value: int, source: DataType) -> str:
        if source == t.DATE:
            return format_moment(value * moments.DAY, self.date or "yyyy-MM-dd", "UTC")
        if source == t.TIMESTAMP:
            return format_moment(value, self.timestamp or _CLOCK + "XXX", self.zone)
        return format_moment(value, self.local_timestamp or _CLOCK, "UTC")
