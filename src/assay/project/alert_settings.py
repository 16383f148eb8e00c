"""The keys of assay.yml that say what counts as a problem, and who is told."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

_SECONDS = {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_SPAN = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) *({'|'.join(_SECONDS)})s?")


def parse_span(text: Any) -> timedelta:
    if not (match := _SPAN.fullmatch(str(text).strip().lower())):
        raise ValueError("write a span of time such as `30 seconds`, `15 minutes` or `1 day`")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def _as_share(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


Span = Annotated[timedelta, BeforeValidator(parse_span)]
Share = Annotated[float, BeforeValidator(_as_share), Field(ge=0, le=1)]


class WatchSettings(BaseModel):
    freshness: dict[str, Span] = {}
    """By table, the longest that it may go without a change of its rows."""
    max_quarantine_rate: dict[str, Share] = {}
    """By table, the greatest share of an update's rows that it may reject."""
    # It is left out of the history, as it often holds the secret address of a webhook.
    on_problem: str | list[str] | None = Field(default=None, exclude=True)
