"""Prints rows as a table, as JSON or as CSV."""

import base64
import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from numbers import Number
from typing import Any

from assay.cli.options import Format
from assay.cli.output.table import print_table
from assay.cli.output.terminal import console, say
from assay.far_times import FarDate, FarTime
from assay.monitoring.rows.value_text import spreadsheet_cell
from assay.project.redacted_output import verbatim
from assay.project.secrets import redact_name, redact_record

NOTHING_YET = "Nothing is published yet. Try: assay run"
TABLE_ROWS = 1_000

Rows = Iterable[Sequence[Any]]


def print_records(
    records: Sequence[dict[str, Any]], style: Format, when_none: str, *, narrow: bool = False
) -> None:
    if records or style is not Format.TABLE:
        records = redact_record(list(records))
        names = list(records[0]) if records else []
        print_rows(names, [list(record.values()) for record in records], style, narrow=narrow)
    else:
        say(when_none)


def print_rows(names: Sequence[str], rows: Rows, style: Format, *, narrow: bool = False) -> None:
    """Values are printed as they are stored, even one that is a secret.

    In a pipe, a table has each row on one line. A `narrow` one fits the terminal even there.
    """
    names = [redact_name(name) for name in names]
    if style is not Format.TABLE:
        (_json if style is Format.JSON else _csv)(names, rows)
        return
    shown, output = list(islice(rows, TABLE_ROWS + 1)), console(stderr=False)
    if not (narrow or output.is_terminal):
        output.width = sys.maxsize
    print_table(output, names, shown[:TABLE_ROWS])
    if len(shown) > TABLE_ROWS:
        say(f"These are the first {TABLE_ROWS:,} rows. Use --format csv or json to get them all.")


def _json(names: Sequence[str], rows: Rows) -> None:
    keys = _distinct(names)
    opening, out = "[", verbatim(sys.stdout)
    for row in rows:
        out.write(opening + json.dumps(dict(zip(keys, map(_as_json, row), strict=True))))
        opening = ",\n "
    print("[]" if opening == "[" else "]", file=out)


def _csv(names: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(verbatim(sys.stdout), lineterminator="\n")
    writer.writerow(map(_cell, names))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, FarDate | FarTime):  # the sign of its year begins no formula
        return value.isoformat()
    return spreadsheet_cell(
        value if value is None or isinstance(value, str | Number) else _text(value)
    )


def _text(value: Any) -> str:
    written = _as_json(value)
    return written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_text(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date | time | FarDate | FarTime):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # as the text NaN or Infinity, since JSON has no such numbers
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _distinct(names: Sequence[str]) -> list[str]:
    """A JSON object cannot have a key twice."""
    keys: list[str] = []
    for name in names:
        key, number = name, 1
        while key in keys or (key != name and key in names):
            number += 1
            key = f"{name}_{number}"
        keys.append(key)
    return keys
