"""Tells a quoted field with line breaks from two stray quotes with records between them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.formats.csv.header import is_value
from assay.connectors.files.formats.csv.layout import Layout

_BREAKS = re.compile(rb"[\r\n]+")
_LINE = re.compile(rb"[^\r\n]+")
_DIGIT_OR_BLANK = re.compile(rb"\d|^\s*$")
_SAMPLE_LINES = 1000

_Cells = list[bytes]


def refuse_swallowed_records(layout: Layout, records: Iterable[bytes]) -> None:
    """Holds the file if a record spans lines that could each be a record."""
    # Searching bytes for a number is several times quicker than for bytes.
    feed, carriage_return = b"\n\r"
    for record in [each for each in records if feed in each or carriage_return in each]:
        if _swallows(layout, layout.dialect.fields(record) or []):
            first = _BREAKS.split(record, 1)[0].decode(errors="replace")
            raise HoldError(
                f"A quote opens in the line {shown(first)}, and its field takes in lines that look "
                "like records. Set the option `multiLine` to false if each line is a record, or to "
                "true if they belong to the field."
            )


def _swallows(layout: Layout, fields: _Cells) -> bool:
    sep = layout.dialect.sep
    spanning = [i for i, field in enumerate(fields) if _BREAKS.search(field)]
    has_sep = any(sep in fields[i] for i in spanning)
    if not spanning or (len(fields) == len(layout.names) > 1 and not has_sep):
        return False  # the usual case: its lines share out the fields of one record
    widths = set(range(layout.named, len(layout.names) + 1))
    if len(fields) > 1:  # all the rows may be short, or end in a separator
        widths.add(len(fields))
    leading = (field.decode(errors="replace") for field in fields[: spanning[0]])
    numbered = [i for i, field in enumerate(leading) if is_value(field)]

    def is_whole(cells: _Cells) -> bool:
        """It is wide enough, and does not have words wherever the record has numbers or dates."""
        alike = (_DIGIT_OR_BLANK.search(cells[i]) for i in numbered if i < len(cells))
        return len(cells) in widths and (not numbered or any(alike))

    first, *between, last = _lines(fields, sep)
    if between and 2 * sum(map(is_whole, between)) >= len(between):
        return True
    return len(layout.names) > 1 and is_whole(first) and is_whole(last)


def _lines(fields: Sequence[bytes], sep: bytes) -> list[_Cells]:
    """The cells of each line, were the quotes round line breaks plain text."""
    lines: list[_Cells] = [[]]
    for field in fields:
        if not (opening := _BREAKS.search(field)):
            lines[-1].append(field)
            continue
        closing = max(field.rfind(b"\n"), field.rfind(b"\r")) + 1
        between = islice(_LINE.finditer(field, opening.end(), closing), _SAMPLE_LINES)
        lines[-1] += field[: opening.start()].split(sep)
        lines += [line[0].split(sep) for line in between if line[0].strip()]
        lines.append(field[closing:].split(sep))
    return lines
