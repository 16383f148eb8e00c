"""Lands what is new at a source: gives each piece its origin, reads it and lists it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pyspark.sql.types import StructType

from assay.connectors.contract import Held, Piece, Receipt
from assay.connectors.worker_read import Arrival, Share, gather, rows_of, share_out
from assay.execution import file_layout
from assay.execution.context import Work
from assay.execution.expectations import quarantine, stamps
from assay.execution.removal import Selection
from assay.flows.landing.erased_records import screen
from assay.lake import inputs
from assay.lake.erased import erased_files
from assay.lake.inputs import Landing
from assay.lake.state import rows_in
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.schemas import parse_schema
from assay.logical.tree import Expression, Relation
from assay.pipeline.source_reads import OpenRead, version_of

SLICE_BYTES = 1 << 30
SLICE_FILES = 20_000
_BYTES_PER_FILE = 100 << 20
_NAMED_COPIES = 3


class ReadAgain(Exception):  # noqa: N818
    """Reading found a new column or a file to hold, so the table's work must start over."""


def slices(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    start = size = 0
    for index, piece in enumerate(pieces):
        if index > start and (size + piece.size > SLICE_BYTES or index - start >= SLICE_FILES):
            yield pieces[start:index]
            start, size = index, 0
        size += piece.size
    if pieces:
        yield pieces[start:]


@dataclass
class Delivery:
    """One slice of a source's new input, on its way into the lake."""

    work: Work
    read: OpenRead
    pieces: Sequence[Piece]
    tag: int
    """What its malformed records are filed under in the quarantine."""
    _arrivals: dict[str, list[Arrival]] = field(default_factory=dict)
    _earlier: dict[str, list[Landing]] = field(default_factory=lambda: defaultdict(list))
    _shares: Sequence[Share] = ()
    _folder: str = ""
    _rows: int | None = None

    def __post_init__(self) -> None:
        names = [piece.name for piece in self.pieces]
        for landing in inputs.matching(
            self.work.draft.store, self.work.table, self.read.key, "name", names
        ):
            self._earlier[landing.name].append(landing)
        self._arrivals = {piece.name: self._arrivals_of(piece) for piece in self.pieces}

    def replaced(self) -> Selection | None:
        """The rows of records that have landed before, and that these pieces give anew."""
        state = self.read.state
        if state is None or not self.read.request.streaming:
            return None
        overlaps = {
            (landing.input, piece.first_record)
            for piece in self.pieces
            for landing in _standing(self._earlier[piece.name], state.since)
            if landing.input and landing.first_record + landing.records > piece.first_record
        }
        if not overlaps:
            return None
        numbers = [number for number, _ in overlaps]
        condition = build.any_of(
            build.all_of(
                [
                    call(
                        "in",
                        column(columns.INPUT),
                        *(build.long(n) for n, r in overlaps if r == record),
                    ),
                    call(">=", column(columns.RECORD), build.long(record)),
                ]
            )
            for record in {record for _, record in overlaps}
        )
        return Selection(condition, bounds={columns.INPUT: (min(numbers), max(numbers))})

    def rows(self, wanted: StructType) -> Relation:
        """A plan that reads the pieces. Run it once, and then call `finish`."""
        work = self.work
        self._folder = work.draft.scratch()
        arrivals = list(self._arrivals.values())
        whole = Share(
            self.read.source,
            self.pieces,
            arrivals,
            self.read.schema,
            wanted,
            work.draft.store,
            self._folder,
            self._erased(),
        )
        self._shares = share_out(whole, work.engine)
        return rows_of(work.engine, self._shares, wanted)

    def cluster(self) -> Expression | None:
        numbers = [arrival.input for own in self._arrivals.values() for arrival in own]
        files = sum(piece.size for piece in self.pieces) // _BYTES_PER_FILE
        return file_layout.by_input(min(numbers), max(numbers), files)

    def finish(self) -> int:
        """List the pieces as landed. Gives how many rows the reader says that it yielded."""
        if self._rows is None:
            self._rows = self._finish()
        return self._rows

    def _erased(self) -> dict[str, set[int]]:
        draft = self.work.draft
        screened = screen(draft.store, draft.base, self.read, self.pieces)
        if screened.held:
            self._hold(screened.held)
            raise ReadAgain
        erased_files.note_cleaned(draft.store, screened.deleted)
        return screened.numbers

    def _hold(self, files: Sequence[Held]) -> None:
        self.read.hold(files)
        if any(old.records for file in files for old in self._earlier[file.name]):
            self.read.stand_still()

    def _finish(self) -> int:
        work, read = self.work, self.read
        report = gather(work.draft.store, self._shares)
        if report.held or report.new_columns:
            self._hold(report.held)
            if report.new_columns and not read.unchanged:
                read.widen(parse_schema(report.new_columns))
            raise ReadAgain
        landings = [
            landing
            for piece in self.pieces
            for landing in self._landings(piece, report.receipts[piece.name])
        ]
        self._note_copies(landings)
        inputs.append(work.draft, work.table.name, landings)
        work.tally.read += report.erased
        work.tally.filtered += report.erased
        records = sum(receipt.records for receipt in report.receipts.values())
        return records - report.erased - self._quarantine_malformed()

    def _arrivals_of(self, piece: Piece) -> list[Arrival]:
        """A file that lands again keeps its place in the order of arrival, and its landing time."""
        earlier = self._earlier[piece.name]
        if self.read.request.streaming:
            earlier = earlier if self.read.state is None or self.read.reloading else []
        else:
            earlier = [landing for landing in earlier if landing.version == version_of(piece)]
        standing = _standing(earlier, 0)
        kept = [
            Arrival(old.first_record, old.input, old.landed_at)
            for old in standing
            if old.input and old.landed_at
        ]
        if kept and piece.first_record < kept[0].first_record:
            kept.insert(0, Arrival(piece.first_record, self.work.draft.new_input(), self.work.now))
        if kept and self.read.reloading:
            return kept
        beyond = (
            standing[-1].first_record + standing[-1].records if standing else piece.first_record
        )
        return [*kept, Arrival(beyond, self.work.draft.new_input(), self.work.now)]

    def _landings(self, piece: Piece, receipt: Receipt) -> Iterator[Landing]:
        arrivals = self._arrivals[piece.name]
        end = piece.until or piece.first_record + receipt.records
        for index, arrival in enumerate(arrivals):
            until = min(end, arrivals[index + 1].first_record) if index + 1 < len(arrivals) else end
            if index == 0 or until > arrival.first_record:
                yield Landing(
                    source=self.read.key,
                    name=piece.name,
                    mark=receipt.mark,
                    entry=self.work.draft.number,
                    input=arrival.input,
                    first_record=arrival.first_record,
                    records=until - arrival.first_record,
                    landed_at=arrival.landed_at,
                    version=version_of(piece),
                    digest=receipt.digest,
                )

    def _quarantine_malformed(self) -> int:
        work = self.work
        files = work.draft.files_in(self._folder)
        if files:
            verdict = {columns.REASON: build.literal("malformed"), **stamps(work, self.tag)}
            rows = build.with_columns(work.rows_of(files, columns.QUARANTINE), verdict)
            quarantine(work, work.spool(rows).files)
            work.tally.rows_in += rows_in(files)
            work.tally.read += rows_in(files)
        return rows_in(files)

    def _note_copies(self, landings: Sequence[Landing]) -> None:
        """A copy lands like any file, since only the user knows whether it was meant."""
        work = self.work
        fresh = [
            one for one in landings if one.digest and one.records and not self._earlier[one.name]
        ]
        digests = [one.digest for one in fresh]
        known = inputs.matching(work.draft.store, work.table, self.read.key, "digest", digests)
        first: dict[str, str] = {}
        for one in (*known, *fresh):
            first.setdefault(one.digest, one.name)
        copies = [one for one in fresh if first[one.digest] != one.name]
        work.notes += [
            f"{one.name} is a copy of {first[one.digest]}. Both have landed."
            for one in copies[:_NAMED_COPIES]
        ]
        if len(copies) > _NAMED_COPIES:
            work.notes.append(f"{len(copies) - _NAMED_COPIES:,} more files are copies of others.")


def _standing(landings: Sequence[Landing], since: int) -> list[Landing]:
    """One file's landings, less what later ones replaced."""
    standing: list[Landing] = []
    for landing in (landing for landing in landings if landing.entry >= since):
        while standing and standing[-1].first_record >= landing.first_record:
            standing.pop()
        standing.append(landing)
    return standing
