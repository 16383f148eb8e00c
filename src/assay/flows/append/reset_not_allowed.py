"""`pipelines.reset.allowed = false`: a stream keeps its rows when its input is rebuilt.

Records that land again keep their input numbers, so those that are new to the stream are the ones
with a number that had not been given out when it last ran.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow.compute as pc

from assay.lake import file_rewrite
from assay.lake.change_feed import Bounds, ChangeFeed, Changes, overlapping
from assay.lake.lake import Lake
from assay.lake.state import DataFile
from assay.logical import build, columns
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledFlow, CompiledTable, FlowKind


@dataclass(frozen=True)
class _Remade(ChangeFeed):
    seen: int = 0
    """The last input number that the flow has met."""

    def changes(self) -> Changes:
        return Changes.APPENDED

    def new_files(self) -> list[DataFile]:
        return [file for file in self.files() if file.span(columns.INPUT)[1] > self.seen]

    def new_rows(self, files: Sequence[DataFile]) -> Relation:
        return self._where_input(files, ">") if files else super().new_rows(files)

    def count_new(self, files: Sequence[DataFile]) -> int:
        return sum(
            file_rewrite.count(self.store, file, lambda b: pc.greater(b[columns.INPUT], self.seen))
            for file in files
        )

    def old_rows(self, bounds: Bounds) -> Relation:
        return self._where_input(overlapping(self.files(), bounds), "<=")

    def removed_files(self) -> list[DataFile]:
        return []

    def _where_input(self, files: Sequence[DataFile], comparison: str) -> Relation:
        condition = build.call(comparison, build.column(columns.INPUT), build.long(self.seen))
        return build.where(self.rows(files), condition)


def is_shielded(table: CompiledTable, flow: CompiledFlow, feed: ChangeFeed, lake: Lake) -> bool:
    """An erasure outranks the setting."""
    return (
        not table.dataset.resettable
        and flow.shape.kind is FlowKind.APPEND
        and flow.streaming
        and feed.position > 0
        and feed.part == columns.ROWS
        and feed.table.kind == "streaming table"
        and not any(file.lacks_origins for file in feed.files())
        and not any(table.name in one.tables for one in lake.snapshot.unfinished_erasures())
    )


def shielded(table: CompiledTable, flow: CompiledFlow, feed: ChangeFeed, lake: Lake) -> ChangeFeed:
    if feed.changes() is not Changes.RESET or not is_shielded(table, flow, feed, lake):
        return feed
    then = lake.journal.entry(feed.position)
    seen = then.inputs if then else lake.snapshot.inputs
    return _Remade(feed.store, feed.table, feed.part, feed.position, seen)
