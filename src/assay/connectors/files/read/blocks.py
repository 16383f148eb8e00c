"""What a format makes of files: parts, which are cut from one file, and blocks of rows.

Parts with one layout are parsed together, so that small files cost little each.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from assay.connectors.contract import Split
from assay.connectors.files.content import Content
from assay.connectors.files.faults import HoldError

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(eq=False)
class File:
    """A split while it is read."""

    index: int
    split: Split
    path: str
    folders: dict[str, str | None]
    """The values of its `key=value` folders."""
    held: HoldError | None = None
    digest: str = ""
    encoding: str = ""
    """Empty while all its text is ASCII."""
    ascii_until: int = -1
    """If the encoding was a guess, where the text that it rests on begins."""
    parts: int = 0
    records: int = 0
    end: int = 0
    tail: int | None = None
    """Where the text begins that more bytes could still change."""
    tail_records: int = 0
    tail_parsed: bool = True
    waiting: bool = False
    columns: dict[str, pa.DataType] | None = None
    """The columns of a file that has no rows to show them."""
    spellings: dict[str, Any] | None = None
    """How its typed columns are spelt, once that had to be worked out."""

    def hold(self, error: HoldError) -> None:
        self.held = self.held or error


@dataclass
class Part:
    """Whole records of one file."""

    file: File
    layout: Hashable
    """Parts with an equal layout, such as a CSV header, are parsed together. None will do."""
    data: Any
    """Whatever the format's `parse` needs, usually the bytes."""
    size: int
    """In bytes. It limits how many parts are parsed together."""
    tail: bool = False
    """More bytes in the file could change these records."""
    may_wait: bool = False
    """It is a tail with no line end."""


@dataclass
class Cells:
    """A column as text, before it is given a type."""

    text: pa.Array
    quoted: Mask | None = None
    """Which cells were strings in JSON. None where any cell may be of any type, as in CSV."""
    nested: dict[int, Any] = field(default_factory=dict)
    """JSON objects and arrays, by row. Their text is NULL."""
    packed: Mask | None = None
    """Which texts are JSON objects and arrays that have not been parsed, as they seldom need be."""


@dataclass
class Block:
    """Rows in the order of their parts."""

    parts: Sequence[Part]
    part: Indices
    """Each row's part."""
    columns: dict[str, Cells | pa.Array]
    """`Cells` for text whose type is to be inferred, and an array for values that have a type."""
    raw: Callable[[int], bytes] | None = None
    """A row's bytes, in UTF-8."""
    broken: Sequence[int] = ()
    """Rows that could not be parsed."""
    ragged: Sequence[int] = ()
    """Rows with fewer or more fields than the header."""
    extra: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Values that belong to no column, by row."""
    record: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """Each row's record number. The reader fills it in."""

    def __len__(self) -> int:
        return len(self.part)

    def file_of(self, row: int) -> File:
        return self.parts[int(self.part[row])].file


WholeFile = Callable[[File], Iterator[Block]]
"""Reads a file from its start, with the records that have landed."""


class Parser(Protocol):
    def cut(self, file: File, content: Content) -> Iterator[Part]:
        """The parts of the file that have not landed. It raises HoldError to hold the file."""

    def parse(self, parts: Sequence[Part]) -> Iterable[Block]:
        """The rows of parts that have one layout."""


def part_of_rows(counts: Sequence[int]) -> Indices:
    return np.repeat(np.arange(len(counts)), counts)


def rows_where(mask: pa.Array) -> Indices:
    """NULL counts as false."""
    return np.flatnonzero(mask.fill_null(False).to_numpy(zero_copy_only=False))


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or data.decode() is not None
    except UnicodeDecodeError:
        return False
