"""Patterns of LIKE."""

import re
from functools import lru_cache

from assay.errors import CodeError


@lru_cache(maxsize=1024)
def with_backslashes(pattern: str, escape: str) -> str:
    """The pattern as Sail takes it, with a backslash for its escape character."""

    def respelt(found: re.Match[str]) -> str:
        if found[0] == "\\" != escape:
            return "\\\\"
        if found[1] not in ("_", "%", escape):
            raise CodeError(
                f"[INVALID_FORMAT] In the pattern `{pattern}`, `{escape}` escapes nothing.",
                hint=f"It must stand before `_`, `%` or another `{escape}`.",
            )
        return "\\" * (found[1] in "_%\\") + found[1]

    return re.sub(rf"{re.escape(escape)}(.?)|\\", respelt, pattern, flags=re.S)


def pattern_for(_text: str, pattern: str, escape: str) -> str:
    """A bad pattern is no fault beside a NULL."""
    return with_backslashes(pattern, escape)
