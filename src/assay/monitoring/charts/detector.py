"""All the charts of one table, advanced a period at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.monitoring.charts.levels import Levels
from assay.monitoring.charts.limits import sigmas_for
from assay.monitoring.charts.points import KEY, PERIOD, Flags, Numbers
from assay.monitoring.charts.rates import Rates
from assay.monitoring.charts.records import DAY, ROWS, Kind, Signal, Subject
from assay.monitoring.charts.series import Period, Series

Sums = Mapping[str, Numbers]
"""For each of a subject's sums, its value for each key."""

_FEWEST_ROWS = 5  # a period that usually has fewer may well have none
_MOST_NAMED = 20
_CROWD = 0.2
_ANSCOMBE = 3 / 8


@dataclass(frozen=True)
class Detector:
    subject: Subject
    width: int
    keys: pa.Array
    """The first is NULL, for the table as a whole."""
    rates: Rates
    levels: Levels
    """The number of rows, and then the columns."""

    @classmethod
    def blank(cls, subject: Subject, width: int) -> "Detector":
        rates = Rates.blank(len(subject.rules), 1)
        levels = Levels.blank(1 + len(subject.columns), 1)
        return cls(subject, width, pa.nulls(1, pa.string()), rates, levels)

    @property
    def sigmas(self) -> float:
        series = len(self.keys) * len(self.subject.measures())
        return sigmas_for(series * DAY / (self.width or 900))

    def with_keys(self, keys: pa.ChunkedArray) -> "Detector":
        distinct = pc.unique(keys)
        new = distinct.filter(pc.invert(pc.is_in(distinct, self.keys)))
        if not len(new):
            return self

        pad = partial(np.pad, pad_width=((0, 0), (0, len(new))))
        rates, levels = self.rates.map(pad), self.levels.map(pad)
        return replace(self, keys=pa.concat_arrays([self.keys, new]), rates=rates, levels=levels)

    def periods_of(self, points: pa.Table, starts: list[int]) -> Iterator[tuple[int, Sums]]:
        """The detector must have all the points' keys."""
        points = points.sort_by(PERIOD)
        periods = points[PERIOD].to_numpy()
        places = pc.index_in(points[KEY], self.keys).to_numpy()
        numbers = {name: points[name].to_numpy() for name in self.subject.sums()}
        for start in starts:
            own = slice(*np.searchsorted(periods, [start, start + 1]))
            sums = {
                name: np.bincount(places[own], values[own], len(self.keys)).astype(np.float64)
                for name, values in numbers.items()
            }
            yield start, sums

    def after(self, start: int, sums: Sums, *, complete: bool = True) -> "Detector":
        """The number of rows in a period that is not complete says nothing."""
        period, rates = Period(start, self.width, self.sigmas), self.rates
        if self.subject.rules:
            broken = np.array([sums[f"broken_{i}"] for i in range(len(self.subject.rules))])
            rates = rates.after(period, broken, sums[ROWS])
        mean, count, variance = level_points(self.subject, sums)
        begun = self.levels.periods[0] > 0
        count[0] *= complete & (begun | (sums[ROWS] > 0))
        testable = np.ones(mean.shape, bool)
        testable[0] = as_rows(self.levels.mean[0]) >= _FEWEST_ROWS
        levels = self.levels.after(period, mean, count, variance, testable)
        # A key's first period is seldom a whole one, so the second replaces it in the baseline.
        first = np.zeros(mean.shape, bool)
        first[0] = ~begun & (count[0] > 0)
        levels = levels.where(first, periods=1e-9)
        return replace(self, rates=rates, levels=levels)

    def signals(self) -> list[Signal]:
        rates, levels = self.rates, self.levels
        measures = iter(self.subject.measures())
        found: list[Signal] = []
        for series, centres, values in (
            (rates, rates.centre(), rates.value()),
            (levels, levels.mean, levels.shifted),
        ):
            for row, (centre, value) in enumerate(zip(centres, values, strict=True)):
                kind, name = next(measures)
                if kind == "volume":
                    centre, value = as_rows(centre), np.round(as_rows(value), 6)
                found += self._signals(kind, name, series, row, centre, value)
        return found

    def _signals(
        self, kind: Kind, name: str, series: Series, row: int, centre: Numbers, value: Numbers
    ) -> list[Signal]:
        def signal(place: int) -> Signal:
            return Signal(
                kind=kind,
                measure=name,
                key=self.keys[place].as_py(),
                since=datetime.fromtimestamp(series.since[row, place], timezone.utc),
                baseline=centre[place],
                value=value[place],
                sigmas=round(min(abs(series.sigmas[row, place]), 9_999), 1),
            )

        flagged: Flags = series.flagged[row] > 0
        places, keys = np.flatnonzero(flagged), int(flagged[1:].sum())
        if keys <= max(_MOST_NAMED, _CROWD * len(self.keys)):
            # The table's own signal adds nothing if the keys that are named account for it.
            shifts = value - centre
            theirs = shifts[places[places > 0]].sum() / (
                1 if kind == "volume" else len(shifts) - 1 or 1
            )
            explained = abs(shifts[0] - theirs) < abs(shifts[0]) / 2
            return [signal(place) for place in places.tolist() if place or not explained]
        typical = places[np.argsort((value - centre)[places])[len(places) // 2]]
        return [signal(0 if flagged[0] else typical).but(key=None, keys=keys)]


def level_points(subject: Subject, sums: Sums) -> tuple[Numbers, Numbers, Numbers]:
    """The means, counts and variances. Rows are charted by their root, which is steadier."""
    root = np.sqrt(sums[ROWS] + _ANSCOMBE)
    # Even a source like clockwork may slip by a few rows.
    means, counts, variances = [root], [np.ones_like(root)], [(0.02 * root + 0.1) ** 2]
    for index in range(len(subject.columns)):
        count = sums[f"count_{index}"]
        mean = sums[f"sum_{index}"] / np.maximum(count, 1e-9)
        squares = np.maximum(sums[f"squares_{index}"] - count * mean**2, 0)
        means.append(mean)
        counts.append(count)
        variances.append(squares / np.maximum(count - 1, 1))
    return np.array(means), np.array(counts), np.array(variances)


def as_rows(root: Numbers) -> Numbers:
    rows: Numbers = np.maximum(root, 0) ** 2 - _ANSCOMBE
    return rows.clip(0)
