"""Takes splits through their format's parser, and numbers the rows that come out."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql.pandas.types import to_arrow_schema

from assay.connectors.contract import Split
from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.discovery.listing import Listing
from assay.connectors.files.faults import HoldError
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, File, Parser, Part
from assay.connectors.files.read.rows import BatchBuilder
from assay.connectors.files.schema.columns import Columns, struct_of


@dataclass(frozen=True)
class Reader:
    listing: Listing
    options: Options

    def scan(
        self, splits: Sequence[Split], columns: Columns, *, heads: bool = False
    ) -> Iterator[Block | File]:
        listing = self.listing
        files = (
            File(index, split, listing.local_path(split.name), listing.folder_values(split.name))
            for index, split in enumerate(splits)
        )
        return _scan(self.options.format.parser(self.options, columns), files, heads=heads)

    def batch_builder(self, columns: Columns) -> BatchBuilder:
        def whole_file(file: File) -> Iterator[Block]:
            split = file.split
            if split.detail.offset:
                split = replace(split, first_record=1, detail=replace(split.detail, offset=0))
            return (each for each in self.scan([split], columns) if isinstance(each, Block))

        return BatchBuilder(
            self.options, to_arrow_schema(struct_of(columns), timezone="UTC"), whole_file
        )


def _scan(parser: Parser, files: Iterable[File], *, heads: bool = False) -> Iterator[Block | File]:
    """The files' blocks, and each file after its last block. `heads` reads only their starts."""
    queue = _Queue(parser)
    for file in files:
        try:
            with Content(file.path, file.split.size) as content:
                layout = None
                for part in parser.cut(file, content):
                    # Parts leave the queue by layout, and one file's must leave in order.
                    if queue.is_full or (file.parts and part.layout != layout):
                        yield from queue.drain()
                    if file.held:
                        break
                    queue.add(part)
                    layout = part.layout
                    if heads and file.parts > 1:
                        break
                else:
                    file.digest = content.digest()
        except HoldError as error:
            file.hold(error)
        queue.ended.append(file)
    yield from queue.drain()


class _Queue:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._parts: dict[Hashable, list[Part]] = {}
        self._size = 0
        self.ended: list[File] = []

    @property
    def is_full(self) -> bool:
        return self._size >= limits.CHUNK_BYTES * 3 // 4

    def add(self, part: Part) -> None:
        self._parts.setdefault(part.layout, []).append(part)
        self._size += part.size
        part.file.parts += 1

    def drain(self) -> Iterator[Block | File]:
        for parts in self._parts.values():
            for block in self._parser.parse(parts):
                if len(block):
                    _number(block)
                    yield block
        yield from self.ended
        self._parts, self._size, self.ended = {}, 0, []


def _number(block: Block) -> None:
    counts = np.bincount(block.part, minlength=len(block.parts)).tolist()
    shifts, row = [], 0
    for part, count in zip(block.parts, counts, strict=True):
        file = part.file
        shifts.append(file.split.first_record + file.records - row)
        file.records += count
        file.tail_records += count if part.tail else 0
        row += count
    block.record = np.arange(row) + np.repeat(shifts, counts)
