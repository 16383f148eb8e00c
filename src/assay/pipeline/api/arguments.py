"""Reads the arguments of Lakeflow's calls."""

from collections.abc import Mapping, Sequence
from typing import Any

from assay.errors import CodeError, nearest
from assay.project.settings import setting_text


def by_name(
    names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any], keywords: Sequence[str]
) -> dict[str, Any]:
    """The arguments that are not None. `names` may come by position, and `keywords` may not."""
    known = (*names, *keywords)
    for key in kwargs:
        if key not in known:
            raise CodeError(f"There is no parameter `{key}`.", hint=nearest(key, known))
        if key in names[: len(args)]:
            raise CodeError(f"`{key}` is given twice.")
    if len(args) > len(names):
        raise CodeError(f"At most {len(names)} arguments can be given by position.")
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    return {key: value for key, value in given.items() if value is not None}


def texts(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {key: setting_text(value) for key, value in (values or {}).items()}
