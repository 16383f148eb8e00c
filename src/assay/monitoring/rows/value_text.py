"""Values as text, for people and for spreadsheets."""

import json
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any

from assay.far_times import FarTime
from assay.project.secrets import redact

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CONTROLS = [
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}


def as_text(value: Any, *, utc: bool = True) -> str:
    """Without `utc`, an instant is shown in its own zone."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime | FarTime):
        clock = value.astimezone(timezone.utc) if utc and value.tzinfo else value
        return clock.replace(tzinfo=None).isoformat(sep=" ")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(_nested(value, utc), ensure_ascii=False)
    return str(value)


def _nested(value: Any, utc: bool) -> Any:
    """A map's keys may be dates, or any other type."""
    if isinstance(value, dict):
        return {as_text(key, utc=utc): _nested(item, utc) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_nested(item, utc) for item in value]
    is_plain = value is None or isinstance(value, str | int | float)
    return value if is_plain else as_text(value, utc=utc)


def spreadsheet_cell(value: Any) -> str:
    """A spreadsheet would run text that begins like a formula."""
    text = "" if value is None else as_text(value)
    is_number = text[:1] in "+-" and text[1:].replace(".", "", 1).isdigit()
    risky = isinstance(value, str | bytes) and text.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{text}" if risky and not is_number else text


def for_terminal(text: str) -> str:
    """With no secret in it, and nothing that a terminal would take for a command."""
    return escape_controls(redact(text))


def escape_controls(text: str) -> str:
    return text.translate(_ESCAPES)
