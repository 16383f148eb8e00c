"""Rows that a spreadsheet has around its records: units below the header, and a final total."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from decimal import Decimal

from assay.connectors.files import limits
from assay.connectors.files.formats.csv.header import is_value
from assay.connectors.files.formats.csv.syntax import Dialect
from assay.connectors.files.formats.csv.titles import first_rows
from assay.connectors.files.values import numbers

TOTAL = r"""(?i)^[\s,;|"']*(?:grand )?(?:total[es]?|totaal|sum|summe|gesamt)\b"""
"""The start of a row that may be a total. Python and RE2 read it alike."""

_CURRENCY = "$€£¥₹"
_UNIT = re.compile(
    rf"\(.+\)|\[.+\]|[{_CURRENCY}%]|°[CF]?|USD|EUR|GBP|CHF|JPY|pcs|ppm|bar|psi|rpm|min|ft|lbs?"
    r"|[kcmµMG]?(?:g|m[23²³]?|s|h|l|L|t|A|B|V|Wh?|Hz|Pa)(?:/(?:s|h|l|L|kg|m[23²³]))?"
)
_FIRST_LINE = re.compile(rb"[\r\n]*([^\r\n]*)")
_ROWS_BELOW_UNITS = 5


def units_row(text: bytes, start: int, syntax: Dialect) -> bytes | None:
    """The first row from `start` on, if it holds only units, and numbers stand below each."""
    line = _FIRST_LINE.match(text, start)
    if not line or not (units := _places_of_units(_cells(syntax, line[1]))):
        return None
    head = text[line.end() : line.end() + limits.HEAD_BYTES]
    rows = first_rows(head, 0, syntax, None)[:_ROWS_BELOW_UNITS]
    below = ([c for row in rows for c in row.cells[at : at + 1] if c.strip()] for at in units)
    return line[1] if all(cells and all(map(is_value, cells)) for cells in below) else None


def total_row(records: Callable[[], Iterable[bytes]], syntax: Dialect) -> bytes | None:
    """The last of a file's records, if it is called a total and has the sum of a column."""
    last = b"".join(deque((one for one in records() if one.strip(b" \t,;|\x1a")), maxlen=1))
    if not re.match(TOTAL.encode(), last):
        return None
    totals = _numbers(syntax, last)
    sums, counts = dict.fromkeys(totals, Decimal()), dict.fromkeys(totals, 0)
    for record in (one for one in records() if one != last):
        for key, number in _numbers(syntax, record).items():
            if key in totals and number:
                sums[key] += number
                counts[key] += 1
    # A total is rounded to the digits that it shows.
    is_sum = (
        counts[key] > 1 and abs(sums[key] - total) <= Decimal("0.5").scaleb(_last_place(total))
        for key, total in totals.items()
    )
    return last if any(is_sum) else None


def _places_of_units(cells: list[str]) -> list[int]:
    places = [at for at, cell in enumerate(cells) if cell]
    is_unit = (_UNIT.fullmatch(cells[at]) and not is_value(cells[at]) for at in places)
    return places if all(is_unit) else []


def _numbers(syntax: Dialect, record: bytes) -> dict[tuple[int, str], Decimal]:
    """By position and decimal mark."""
    return {
        (at, mark): Decimal(plain)
        for at, cell in enumerate(_cells(syntax, record))
        for mark, plain in numbers.readings(cell.strip(f" {_CURRENCY}")).items()
    }


def _last_place(number: Decimal) -> int:
    return min(int(number.as_tuple().exponent), 0)


def _cells(syntax: Dialect, record: bytes) -> list[str]:
    return [field.decode(errors="replace").strip() for field in syntax.fields(record) or ()]
