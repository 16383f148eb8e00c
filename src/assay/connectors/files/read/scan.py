"""Takes files through their format's parser, and numbers the rows that come out."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from assay.connectors.files import limits
from assay.connectors.files.content import Content
from assay.connectors.files.faults import HoldError
from assay.connectors.files.read.blocks import Block, File, Parser, Part


def scan(parser: Parser, files: Iterable[File], *, heads: bool = False) -> Iterator[Block | File]:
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
