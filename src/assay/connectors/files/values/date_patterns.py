"""What a reader adds to the engine's datetime patterns.

A pattern that was set for one supplier's files must not spoil the ISO dates of the others.
"""

import re
from functools import lru_cache

from assay.engine.spark_compat.rowwise import time_patterns
from assay.errors import CodeError

_AS_ISO = re.compile(r"y+-MM?-dd?(?:(?:'T'| )HH?:mm?(?::ss?(?:\.S+)?)?(?:X+|x+|Z+)?)?")
_YEAR_FIRST = re.compile(r"(?:^|\[)y")
_DAY_BEFORE_MONTH = re.compile(r"y+-d")


def checked(pattern: str) -> str:
    """The pattern as Spark takes it. Java also has `u` for the year, and `aa`."""
    spelt = re.sub(r"'[^']*'|u|a+", lambda it: {"u": "y", "a": "a"}.get(it[0][0], it[0]), pattern)
    try:
        time_patterns.parser(spelt, lenient=True)
    except re.error:
        raise CodeError(f"`{pattern}` is not a valid date or time pattern.") from None
    return spelt


@lru_cache(maxsize=64)
def may_differ_from_iso(pattern: str | None) -> bool:
    """Whether it may give ISO text another meaning, as `hh` does to 12:30, or `'Z'` to a zone."""
    if not (pattern and _YEAR_FIRST.search(pattern)):
        return False
    return not _AS_ISO.fullmatch(re.sub(r"[\[\]]", "", pattern))


def rules_out_iso(text: str, pattern: str) -> bool:
    """For text that the pattern has not read. If it has the pattern's form, it is out of range."""
    if _DAY_BEFORE_MONTH.search(pattern):
        return True
    regex, _ = time_patterns.parser(pattern, lenient=True)
    return may_differ_from_iso(pattern) and regex.fullmatch(text) is not None
