"""Adds new points to a table's charts, and tests the periods that they fall in for signals."""

import pyarrow as pa
import pyarrow.compute as pc

from assay.lake.transaction import Transaction
from assay.monitoring.charts import chart_store
from assay.monitoring.charts.detector import Detector
from assay.monitoring.charts.points import KEY, PERIOD, open_period, totals_of
from assay.monitoring.charts.records import KEPT_PERIODS, ROWS, Summary

_LATE_SHARE = 0.02


def evaluate(transaction: Transaction, name: str, summary: Summary, new: pa.Table) -> Summary:
    stored = chart_store.ChartStore(transaction.store, transaction.tables[name])
    totals = totals_of(pa.concat_tables([stored.totals(summary), new]))
    if not totals.num_rows:
        return summary
    starts = _periods(totals, summary.width)
    kept = pc.field(PERIOD) >= starts[0]
    totals, new = totals.filter(kept), new.filter(kept)
    summary = _with_late_rows(summary, new, totals)
    evaluated = summary.judged
    starts = [start for start in starts if evaluated is None or start > evaluated]
    keyed = new.filter(pc.is_valid(new[KEY]))
    detector = Detector.blank(summary.subject, summary.width)
    detector = detector if evaluated is None else stored.detector(summary)
    if starts:
        points = pa.concat_tables([totals, keyed, stored.points(summary, starts[0])])
        detector = detector.with_keys(points[KEY])
        *complete, latest = starts
        periods = detector.periods_of(points, starts)
        for _ in complete:
            detector = detector.after(*next(periods))
        if complete:
            chart_store.put_baselines(transaction, name, detector)
            summary = summary.but(judged=complete[-1])
        # The latest period is tested but not stored, so that no signal waits for its end.
        detector = detector.after(latest, next(periods)[1], complete=False)
    summary = summary.but(position=transaction.number, signals=tuple(detector.signals()))
    chart_store.add_points(transaction, name, summary, keyed, totals[PERIOD][0].as_py())
    chart_store.put_totals(transaction, name, summary, totals)
    return summary


def _periods(totals: pa.Table, width: int) -> list[int]:
    """The starts of the periods that are kept, up to the open one. Empty ones count."""
    starts: list[int] = totals[PERIOD].to_pylist()
    if not width:
        return starts[-KEPT_PERIODS:]
    latest = open_period(totals)
    first = next(start for start in starts if start > latest - KEPT_PERIODS * width)
    return list(range(first, latest + 1, width))


def _with_late_rows(summary: Summary, new: pa.Table, totals: pa.Table) -> Summary:
    """Once enough rows have arrived for periods that were evaluated, all are evaluated again."""
    if summary.judged is None:
        return summary
    late = summary.late + _rows(new.filter(pc.field(PERIOD) <= summary.judged))
    if late > _LATE_SHARE * _rows(totals):
        return summary.but(judged=None, late=0)
    return summary.but(late=late)


def _rows(points: pa.Table) -> float:
    return float(pc.sum(points[ROWS], min_count=0).as_py())
