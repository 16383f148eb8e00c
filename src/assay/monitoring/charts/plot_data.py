"""The points and limits of a table's control charts, ready to be drawn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from assay.monitoring.charts import levels, rates
from assay.monitoring.charts.chart_store import ChartStore
from assay.monitoring.charts.detector import Detector, as_rows, level_points
from assay.monitoring.charts.points import PERIOD, Numbers, summed
from assay.monitoring.charts.records import ROWS, Kind, Signal, Summary

_SHOWN_PERIODS = 300


@dataclass(frozen=True)
class Chart:
    kind: Kind
    measure: str
    times: list[datetime]
    values: list[float | None]
    centre: float | None
    """None, like the limits, until the baseline is long enough."""
    lower: list[float | None]
    upper: list[float | None]
    signal: Signal | None


def charts_of(charts: ChartStore, summary: Summary, key: str | None) -> list[Chart]:
    """The limits are those of the baseline as it is now. Empty for a key that has no points."""
    totals, subject = charts.totals(summary), summary.subject
    detector = charts.detector(summary)
    starts = _starts(totals[PERIOD].to_numpy(), summary)
    points = totals if key is None else charts.points(summary, int(starts[0]), key)
    if not points.num_rows:
        return []
    points = summed(points.select([PERIOD, *subject.sums()]), [PERIOD])
    known = np.isin(points[PERIOD].to_numpy(), starts)
    places = np.searchsorted(starts, points[PERIOD].to_numpy()[known])
    sums = {
        name: np.bincount(places, points[name].to_numpy()[known], len(starts)).astype(np.float64)
        for name in subject.sums()
    }
    own = _of_key(detector, key)
    lines = [*_rate_lines(own, sums, detector.sigmas), *_level_lines(own, sums, detector.sigmas)]
    times = [datetime.fromtimestamp(start, timezone.utc) for start in starts.tolist()]
    signals = {signal.identity: signal for signal in summary.signals}
    return [
        Chart(
            kind,
            name,
            times,
            _listed(values),
            _listed(centre)[0],
            _listed(lower),
            _listed(upper),
            signals.get((kind, name, key)),
        )
        for (kind, name), (values, centre, lower, upper) in zip(
            subject.measures(), lines, strict=True
        )
    ]


_Lines = tuple[Numbers, Numbers, Numbers, Numbers]


def _starts(periods: NDArray[np.int64], summary: Summary) -> NDArray[np.int64]:
    if not summary.width:
        return periods[-_SHOWN_PERIODS:]
    last = periods[0] if summary.judged is None else summary.judged + summary.width
    first = max(periods[0], last - _SHOWN_PERIODS * summary.width)
    return np.arange(first, last + 1, summary.width)


def _of_key(detector: Detector, key: str | None) -> Detector:
    detector = detector.with_keys(pa.chunked_array([[key]], pa.string()))
    place = 0 if key is None else detector.keys.index(key).as_py()
    pick = partial(np.take, indices=[place], axis=1)
    return replace(detector, rates=detector.rates.map(pick), levels=detector.levels.map(pick))


def _rate_lines(own: Detector, sums: dict[str, Numbers], sigmas: float) -> Iterator[_Lines]:
    rows = np.where(sums[ROWS] > 0, sums[ROWS], np.nan)
    ready = np.where(own.rates.periods >= rates.WARM_UP, 1, np.nan)
    centres, limits = own.rates.centre() * ready, own.rates.upper_limit(sums[ROWS], sigmas) * ready
    for index, (centre, upper) in enumerate(zip(centres, limits, strict=True)):
        yield sums[f"broken_{index}"] / rows, centre, 0 * upper * rows, upper + 0 * rows


def _level_lines(own: Detector, sums: dict[str, Numbers], sigmas: float) -> Iterator[_Lines]:
    mean, count, variance = level_points(own.subject, sums)
    ready = np.where(own.levels.periods >= levels.WARM_UP, 1, np.nan)
    lower, upper = (limit * ready for limit in own.levels.limits(count, variance, sigmas))
    mean = np.where(count > 0, mean, np.nan)
    lines = list(
        zip(mean, own.levels.mean * ready, lower + 0 * mean, upper + 0 * mean, strict=True)
    )
    rows = sums[ROWS].copy()
    rows[-1] = np.nan  # the last period is still filling
    centre, low, high = map(as_rows, lines[0][1:])
    yield rows, centre, low + 0 * rows, high + 0 * rows
    yield from lines[1:]


def _listed(numbers: Numbers) -> list[float | None]:
    return [number if np.isfinite(number) else None for number in numbers.tolist()]
