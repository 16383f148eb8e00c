"""What every kind of source offers to an update."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol, TypeAlias

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.errors import UsageError

SPLIT = "__assay_piece"
"""int32 column of a batch: the row's split, as an index into the splits being read."""

RECORD = "__assay_record"
"""int64 column of a batch: the row's number in its file, from 1, header and blanks not counted."""


@dataclass(frozen=True)
class Split:
    """A stretch of input that has not landed: a whole file, or what was added to one."""

    name: str
    """The file, as the user's code would spell it."""
    size: int
    """Bytes of the whole file when it was listed. Nothing past them is read."""
    modified: datetime
    first_record: int = 1
    """If records from this number on have landed before, the split replaces them."""
    detail: Any = None
    """Whatever else the source needs to read it. It is pickled."""
    until: int | None = None
    """The number past its last record, where numbers have gaps, as Kafka's offsets do."""


@dataclass(frozen=True)
class Held:
    """A file that cannot be read without a guess. None of the split lands."""

    name: str
    cause: str
    """Why, and the option or command that settles it."""


class Outage(Held):
    """A source that cannot be reached just now."""


@dataclass(frozen=True)
class Discovery:
    """What a source holds now, set against what has landed."""

    splits: Sequence[Split] = ()
    """In the order in which they count as having arrived."""
    held: Sequence[Held] = ()
    offsets: Sequence[tuple[str, str]] = ()
    """New offsets, by name, for files that have nothing to land, such as touched ones."""


@dataclass(frozen=True)
class Malformed:
    """A record that could not be parsed."""

    split: int
    record: int
    raw: bytes


@dataclass(frozen=True)
class Receipt:
    """A split was read to its end."""

    split: int
    records: int
    """How many records the split holds, malformed ones included, by the reader's own count."""
    offset: str
    """Stored with the update, and given to later discoveries: how far the file has landed."""
    digest: str = ""
    """Of the file's landed bytes, so that a copy under another name can be reported."""


@dataclass(frozen=True)
class NewColumns:
    """The input has columns that the schema lacks. The read is repeated with this schema."""

    schema: StructType


Reading: TypeAlias = pa.RecordBatch | Malformed | Receipt | Held | NewColumns


class Source(Protocol):
    """One read in the user's code. It is pickled, and `read` may run on another machine."""

    def discover(self, landed: Mapping[str, str]) -> Discovery:
        """What is new, given the latest offset of each name. With no offsets, all that is there."""

    def schema(
        self, splits: Sequence[Split], known: StructType | None, *, thorough: bool = False
    ) -> StructType:
        """The columns of the read: those `known` from earlier updates, then any new ones.

        Unless `thorough`, it looks at a sample only, and `read` reports what the sample missed.
        """

    def read(self, splits: Sequence[Split], schema: StructType) -> Iterator[Reading]:
        """The rows of the splits, in batches of bounded size, with PIECE and RECORD added.

        Each split ends in a Receipt or is Held. Either of Held and NewColumns may come after
        some rows: the caller then discards the whole read and repeats it as they say.
        """


class NoInputError(UsageError):
    """There is no schema, and no file to infer one from yet."""

    def __init__(self, message: str, *, hint: str = "", held: Sequence[Held] = ()) -> None:
        super().__init__(message, hint=hint)
        self.held = held
        """The files that are there, but cannot be read."""
