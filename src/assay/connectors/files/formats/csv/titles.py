"""The first rows of a CSV file, and which of them are titles above the table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from assay.connectors.files import limits
from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.formats.csv.header import is_value
from assay.connectors.files.formats.csv.syntax import Dialect

_HEAD_ROWS = 40


@dataclass
class Row:
    raw: bytes
    cells: list[str]
    filled: int
    """How many cells are not blank."""
    end: int
    blank_after: bool = False


def first_rows(head: bytes, start: int, syntax: Dialect, comment: str | None) -> list[Row]:
    """Without blank rows and comments."""
    rows: list[Row] = []
    for raw in syntax.records(head[start:]):
        start += len(raw)
        start += 2 if head[start : start + 2] == b"\r\n" else 1
        fields = syntax.fields(raw) or raw.split(syntax.sep)
        if len(fields) > limits.COLUMNS and not rows:
            raise limits.too_wide()
        cells = [field.decode(errors="replace") for field in fields[: limits.COLUMNS + 1]]
        filled = sum(1 for cell in cells if cell.strip())
        if filled and not (comment and raw.startswith(comment.encode())):
            rows.append(Row(raw, cells, filled, min(start, len(head))))
        elif rows:
            rows[-1].blank_after = True
        if len(rows) == _HEAD_ROWS:
            break
    return rows


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    shared = [width for width, count in counts.items() if width > 1 and count > 1]
    return max(shared or counts, key=lambda width: (counts[width], width))


def are_titles(above: Sequence[Row], header: Row) -> bool:
    """Whether the rows are narrower than the header, or are a few that a blank row sets off."""
    narrower = all(row.filled < header.filled for row in above)
    return narrower or (above[-1].blank_after and len(above) <= 5)


def below_titles(rows: Sequence[Row]) -> Row:
    """The header, when no name is known: the first row that is not a title."""
    width = usual_width(rows)
    if width == 1:
        return rows[0]
    position = next((i for i in range(len(rows)) if not _may_be_title(rows, i, width)), 0)
    above, row, below = rows[:position], rows[position], rows[position + 1 :]
    if not above or any(map(is_value, row.cells)):
        return rows[0]
    if any(title.blank_after for title in above):
        return row
    if any(is_value(cell) for record in below for cell in record.cells):
        return row
    if rows[0].filled > 1:
        return rows[0]
    raise HoldError(
        f"Its first row, {shown(rows[0].raw.decode(errors='replace'))}, could be a title or the "
        "header. Set the option `skipRows` to the number of rows above the header."
    )


def _may_be_title(rows: Sequence[Row], position: int, width: int) -> bool:
    row, below = rows[position], rows[position + 1 :]
    set_off = row.blank_after and bool(below) and row.filled < below[0].filled
    # A header may lack names, but a title never reaches the table's last column.
    return set_off or (
        row.filled <= max(1, width // 2) and not (len(row.cells) == width and row.cells[-1].strip())
    )
