"""Stores charts as parts of their table, so that they are published and restored with it."""

from dataclasses import dataclass, fields

import pyarrow as pa
import pyarrow.compute as pc

from assay.lake.change_feed import overlapping
from assay.lake.parquet.footers import describe
from assay.lake.state import DataFile, TableState
from assay.lake.store import Store
from assay.lake.transaction import Transaction
from assay.monitoring.charts.detector import Detector
from assay.monitoring.charts.levels import Levels
from assay.monitoring.charts.points import KEY, PERIOD, Numbers, no_points, summed
from assay.monitoring.charts.rates import Rates
from assay.monitoring.charts.records import Summary

TOTALS = "chart-totals"
"""One file: the points of the whole table, with the Summary in its footer."""
POINTS = "chart-points"
"""The points of each key. An update adds a file."""
BASELINES = "chart-baselines"
"""One file, written when a period is complete: a row for each key and measure."""
PARTS = (TOTALS, POINTS, BASELINES)

_SUMMARY = b"assay.charts"
_MOST_FILES = 8
_END = 1 << 62


@dataclass(frozen=True)
class ChartStore:
    store: Store
    table: TableState

    def summary(self) -> Summary | None:
        for file in self.table.files_of(TOTALS):
            with self.store.open_parquet(file.path) as opened:
                return Summary.model_validate_json(opened.schema_arrow.metadata[_SUMMARY])
        return None

    def totals(self, summary: Summary) -> pa.Table:
        return self._read(self.table.files_of(TOTALS), summary)

    def points(self, summary: Summary, start: int, key: str | None = None) -> pa.Table:
        """Those from `start` on. A key and period may have several."""
        files = overlapping(self.table.files_of(POINTS), {PERIOD: (start, _END)})
        wanted = pc.field(PERIOD) >= start
        return self._read(
            files, summary, wanted if key is None else wanted & (pc.field(KEY) == key)
        )

    def detector(self, summary: Summary) -> Detector:
        blank = Detector.blank(summary.subject, summary.width)
        if not (files := self.table.files_of(BASELINES)):
            return blank
        stored = self.store.read_parquet(files[0].path)
        keys = stored.num_rows // len(summary.subject.measures())
        split = keys * len(summary.subject.rules)

        def arrays(rows: pa.Table, kind: type[Rates | Levels]) -> dict[str, Numbers]:
            return {one.name: rows[one.name].to_numpy().reshape(-1, keys) for one in fields(kind)}

        rates, levels = arrays(stored[:split], Rates), arrays(stored[split:], Levels)
        names = stored[KEY][:keys].combine_chunks()
        return Detector(summary.subject, summary.width, names, Rates(**rates), Levels(**levels))

    def _read(
        self, files: list[DataFile], summary: Summary, wanted: pc.Expression | None = None
    ) -> pa.Table:
        parts = [no_points(summary.subject)]
        for file in files:
            rows = self.store.read_parquet(file.path).replace_schema_metadata()
            parts.append(rows if wanted is None else rows.filter(wanted))
        return pa.concat_tables(parts)


def clear(transaction: Transaction, name: str) -> None:
    if files := [file for file in transaction.tables[name].files if file.part in PARTS]:
        transaction.remove(name, files)


def put_totals(transaction: Transaction, name: str, summary: Summary, totals: pa.Table) -> None:
    rows = totals.replace_schema_metadata({_SUMMARY: summary.model_dump_json()})
    _put(transaction, name, TOTALS, rows, transaction.tables[name].files_of(TOTALS))


def put_baselines(transaction: Transaction, name: str, detector: Detector) -> None:
    halves = [
        pa.table({field: array.ravel() for field, array in vars(series).items()})
        for series in (detector.rates, detector.levels)
    ]
    rows = pa.concat_tables(halves, promote_options="default")
    keys = pa.chunked_array([detector.keys, pa.nulls(len(rows) - len(detector.keys), pa.string())])
    old = transaction.tables[name].files_of(BASELINES)
    _put(transaction, name, BASELINES, rows.append_column(KEY, keys), old)


def add_points(
    transaction: Transaction, name: str, summary: Summary, points: pa.Table, oldest: int
) -> None:
    """Also drops the points before `oldest`, and merges the files of a period that has many."""
    charts = ChartStore(transaction.store, transaction.tables[name])
    files = charts.table.files_of(POINTS)
    gone = [file for file in files if file.span(PERIOD)[1] < oldest]
    latest = max((file.span(PERIOD)[1] for file in files), default=0)
    recent = latest - 2 * summary.width if summary.width else oldest
    recent_files = [file for file in files if file.span(PERIOD)[0] >= recent and file not in gone]
    if len(recent_files) >= _MOST_FILES:
        kept = charts._read(recent_files, summary, pc.field(PERIOD) >= oldest)
        points = summed(pa.concat_tables([kept, points]), [KEY, PERIOD])
        gone += recent_files
    _put(transaction, name, POINTS, points, gone)


def _put(
    transaction: Transaction, name: str, part: str, rows: pa.Table, instead_of: list[DataFile]
) -> None:
    transaction.remove(name, instead_of)
    if not rows.num_rows:
        return
    path = f"{transaction.scratch()}.parquet"
    transaction.store.write_parquet(path, rows)
    # The journal gets no statistics but the periods', as the others are users' data.
    if part != POINTS:
        file = DataFile(path=path, size=transaction.store.size(path), rows=rows.num_rows)
    else:
        file = describe(transaction.store, path)
        low, high = file.span(PERIOD)
        file = file.but(low={PERIOD: low}, high={PERIOD: high}, nulls={})
    transaction.add(name, part, [file])
