"""The chart of a column's mean, or of the number of rows: an individuals chart.

Its sigma comes from the moves between periods, not from the rows within one, so that variation
between periods is allowed for. A point within the baseline's range is never a signal, which is
what lets a daily cycle pass.
"""

from dataclasses import dataclass

import numpy as np

from assay.monitoring.charts.limits import widened
from assay.monitoring.charts.points import Flags, Numbers
from assay.monitoring.charts.series import MEMORY, Period, Series

WARM_UP = 8
_LEAST_SHIFT = 0.25  # in standard deviations of single rows: less is real, but of no interest
_CYCLE_SLACK = 0.2  # of the range, as no two days swing alike
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Levels(Series):
    mean: Numbers
    between: Numbers
    """The variance of the periods' means."""
    within: Numbers
    """The variance of the rows in a period."""
    moves: Numbers
    """The mean square of the moves from one period to the next."""
    last: Numbers
    low: Numbers
    high: Numbers
    shifted: Numbers
    """The latest mean, while a signal is active."""
    suspect: Numbers
    """1 if the last period was just outside the limits."""

    def limits(self, count: Numbers, variance: Numbers, sigmas: float) -> tuple[Numbers, Numbers]:
        """For a period of `count` rows. One wild row raises `variance`, and so is no shift."""
        noise = self._noise(count, variance)
        factor = widened(sigmas, self.periods)
        step, spread = factor * noise, factor * np.sqrt(np.maximum(self.between, noise**2 / 2))
        margin = np.maximum(step / 2, _LEAST_SHIFT * np.sqrt(self.within))
        margin = np.maximum(margin, _CYCLE_SLACK * (self.high - self.low))
        return (
            np.minimum(self.low - margin, np.maximum(self.last - step, self.mean - spread)),
            np.maximum(self.high + margin, np.minimum(self.last + step, self.mean + spread)),
        )

    def after(
        self, period: Period, mean: Numbers, count: Numbers, variance: Numbers, testable: Flags
    ) -> "Levels":
        seen, was_flagged = count > 0, self.flagged > 0
        noise = self._noise(count, variance)
        lower, upper = self.limits(count, variance, period.sigmas)
        tested = seen & testable & (self.periods >= WARM_UP)
        recurs = self.recurring(period)
        outside = tested & ~was_flagged & ~recurs & ((mean < lower) | (mean > upper))
        # Real measures have heavy tails, so a point that is only just outside needs a second.
        far = (mean < 2 * lower - self.last) | (mean > 2 * upper - self.last)
        starts = outside & (far | (self.suspect > 0))
        # A few rows, or wild ones, say too little to end a signal.
        conclusive = noise < np.abs(self.shifted - self.mean) / 3
        back = (mean >= self.low - noise) & (mean <= self.high + noise)
        ended = seen & was_flagged & conclusive & back
        is_flagged = starts | (seen & was_flagged & ~back)
        state = self.ending(ended, period).where(outside & (self.suspect == 0), since=period.start)
        state = state.where(seen, suspect=outside & ~starts).where(starts, flagged=1)
        state = state.where(is_flagged, shifted=mean, sigmas=(mean - self.mean) / noise)
        state = state._absorb(seen & ~was_flagged & ~outside, mean, variance, noise)
        return state.without_old_signals(period)

    def _noise(self, count: Numbers, variance: Numbers) -> Numbers:
        """The standard deviation of a move."""
        sampling = 2 * np.maximum(variance, self.within) / np.maximum(count, 1)
        noise: Numbers = np.sqrt(np.maximum(self.moves, sampling)) + _ROUNDING * np.abs(self.mean)
        return noise + 1e-100

    def _absorb(self, chosen: Flags, mean: Numbers, variance: Numbers, noise: Numbers) -> "Levels":
        first, periods = self.periods < 0.5, self.periods * MEMORY + 1
        away, move = mean - self.mean, (mean - self.last) ** 2
        # The period in which a shift begins may pass unflagged. It must not widen the limits much.
        move = np.where(self.periods < WARM_UP, move, np.minimum(move, (4 * noise) ** 2))
        return self.where(
            chosen,
            periods=periods,
            mean=self.mean + away / periods,
            between=(1 - 1 / periods) * (self.between + away**2 / periods),
            within=self.within + (variance - self.within) / periods,
            moves=np.where(first, 0, self.moves + (move - self.moves) / np.maximum(periods - 1, 1)),
            last=mean,
            low=np.where(first, mean, np.minimum(mean, _faded(self.low, self.mean))),
            high=np.where(first, mean, np.maximum(mean, _faded(self.high, self.mean))),
        )


def _faded(extreme: Numbers, mean: Numbers) -> Numbers:
    faded: Numbers = mean + (extreme - mean) * MEMORY**0.25
    return faded
