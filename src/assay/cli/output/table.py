"""Lays out rows as a text table that fits the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from assay.monitoring.rows.value_text import as_text, escape_controls

_GAP = 2
_UNWRAPPED = 26
"""Text up to this length stays on one line. It is the length of a timestamp."""


@dataclass
class _Column:
    name: Text
    cells: list[Text]
    numeric: bool
    widest: int
    narrowest: int
    """The least width at which no word is broken."""


def print_table(output: Console, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Columns that do not fit continue in another block below, which repeats the first column."""
    columns = [_column(name, [row[i] for row in rows]) for i, name in enumerate(names)]
    for number, block in enumerate(_blocks(columns, output.width)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column, width in zip(block, _widths(block, output.width), strict=True):
            justify: Any = "right" if column.numeric else "left"
            table.add_column(column.name, justify=justify, width=width, overflow="fold")
        for cells in zip(*(column.cells for column in block), strict=True):
            table.add_row(*cells)
        if number:
            output.print()
        output.print(table)


def _column(name: str, values: list[Any]) -> _Column:
    texts = [_text(value) for value in (name, *values)]
    widest = max(cell_len(line) for text in texts for line in text.plain.expandtabs().split("\n"))
    words = (cell_len(word) for text in texts for word in text.plain.split())
    numeric = any(isinstance(v, int | float | Decimal) and not isinstance(v, bool) for v in values)
    return _Column(texts[0], texts[1:], numeric, widest, min(widest, max([_UNWRAPPED, *words])))


def _text(value: Any) -> Text:
    return (
        Text("NULL", "dim") if value is None else Text(escape_controls(as_text(value, utc=False)))
    )


def _blocks(columns: list[_Column], room: int) -> Iterator[list[_Column]]:
    block = columns[:2]
    for column in columns[2:]:
        if _spare([*block, column], room) < 0:
            yield block
            block = columns[:1]
        block.append(column)
    yield block


def _widths(block: list[_Column], room: int) -> Iterator[int | None]:
    """Wrapped columns share the spare room. With none, Rich chooses where to break words."""
    spare = _spare(block, room)
    for index, column in enumerate(block):
        sharing = sum(one.widest > one.narrowest for one in block[index:]) or 1
        extra = min(column.widest - column.narrowest, max(spare, 0) // sharing)
        spare -= extra
        yield column.narrowest + extra if spare >= 0 else None


def _spare(block: list[_Column], room: int) -> int:
    return room + _GAP - sum(column.narrowest + _GAP for column in block)
