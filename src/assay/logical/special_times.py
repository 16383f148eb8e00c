"""The words that Spark reads as a date or a timestamp, such as `today`.

They become calls of the clock, so that planning sees what they depend on.
"""

from pyspark.sql.types import DataType, DateType, TimestampNTZType, TimestampType

from assay.logical import build
from assay.logical.tree import Expression

_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def special_cast(text: str, to: DataType) -> Expression | None:
    """The cast of this text, if it is such a word."""
    word = text.strip().lower()
    if not isinstance(to, DateType | TimestampType | TimestampNTZType):
        return None
    if word == "epoch":
        return build.cast(build.literal(word), to)
    if word == "now" and to != DateType():
        return build.cast(build.call("current_timestamp"), to)
    if word != "now" and word not in _DAYS_AHEAD:
        return None
    ahead = build.literal(_DAYS_AHEAD.get(word, 0))
    return build.cast(build.call("date_add", build.call("current_date"), ahead), to)
