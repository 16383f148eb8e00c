"""The chart of an expectation's violation rate: Laney's p' chart, made to work for rare violations.

A CUSUM holds suspicious periods back from the baseline. That run is tested against the baseline by
likelihood ratio, since the normal approximation fails where a period expects 0.01 violations.
"""

from dataclasses import dataclass

import numpy as np

from assay.monitoring.charts.limits import widened
from assay.monitoring.charts.points import Flags, Numbers
from assay.monitoring.charts.records import DAY
from assay.monitoring.charts.series import MEMORY, Period, Series

WARM_UP = 4
_D2 = 1.128  # the mean range of two standard normal values
_ODDS_RATIO = 3
_FIRST_DAY_ODDS_RATIO = 10
_LEAST_RISE = 0.005
_MOST_EVIDENCE = 12  # so that a long signal ends soon after its cause does
_TINY = 1e-12


@dataclass(frozen=True)
class Rates(Series):
    rows: Numbers
    broken: Numbers
    last_z: Numbers
    ranges: Numbers
    """The sum of the moving ranges of the baseline's z-scores."""
    squares: Numbers
    evidence: Numbers
    run_rows: Numbers
    run_broken: Numbers
    run_periods: Numbers

    def centre(self) -> Numbers:
        return self.broken / np.maximum(self.rows, _TINY)

    def value(self) -> Numbers:
        return self.run_broken / np.maximum(self.run_rows, _TINY)

    def dispersion(self) -> Numbers:
        """Laney's sigma-z, squared. Moving ranges miss a slow cycle, which the squares show."""
        periods = np.maximum(self.periods - 1, 1)
        laney = (self.ranges / periods / _D2) ** 2
        return np.maximum(np.maximum(laney, self.squares / periods), 1)

    def upper_limit(self, rows: Numbers, sigmas: float) -> Numbers:
        """The rate at which one period of so many rows is a signal by itself."""
        low, high = self.centre() + 0 * rows, np.ones_like(self.centre() + rows)
        for _ in range(30):
            middle = (low + high) / 2
            beyond = self._sigmas(middle * rows, rows, np.ones(1)) > self._needed(sigmas)
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return high

    def after(self, period: Period, broken: Numbers, rows: Numbers) -> "Rates":
        seen = np.broadcast_to(rows > 0, broken.shape)
        usual = self._usual()
        tested = seen & (self.periods >= WARM_UP) & ~self.recurring(period)
        gain = _evidence(usual, self._alarm_rate(usual, period), broken, rows)
        evidence = np.where(tested, np.clip(self.evidence + gain, 0, _MOST_EVIDENCE), 0)
        suspect = evidence > 0
        # One stray violation shortly before a shift should not date it.
        fresh = suspect & (self.flagged == 0) & (gain > 4 * self.evidence)
        ended = seen & ~suspect & (self.flagged > 0)
        state = self.ending(ended, period)._without_run(ended)
        state = state._absorb_run((seen & ~suspect) | fresh)
        state = state._absorb(seen & ~suspect, usual, broken, rows)
        if suspect.any():
            state = state.where(
                suspect,
                evidence=evidence,
                since=np.where(state.run_periods > 0, state.since, period.start),
                run_rows=state.run_rows + rows,
                run_broken=state.run_broken + broken,
                run_periods=state.run_periods + 1,
            )
            sigmas = state._sigmas(state.run_broken, state.run_rows, state.run_periods)
            state = state.where(suspect, sigmas=sigmas)
            state = state.where(suspect & (sigmas > state._needed(period.sigmas)), flagged=1)
        return state.without_old_signals(period)

    def _sigmas(self, broken: Numbers, rows: Numbers, periods: Numbers) -> Numbers:
        pooled = (self.broken + broken) / np.maximum(self.rows + rows, _TINY)
        deviance = _deviance(broken, rows, pooled) + _deviance(self.broken, self.rows, pooled)
        # Extra variation may last for the whole run, so a longer run does not average it away.
        spread = 1 + (self.dispersion() - 1) * periods
        return np.sqrt(np.maximum(deviance, 0) / spread)

    def _alarm_rate(self, usual: Numbers, period: Period) -> Numbers:
        """The rate that the CUSUM looks for. A first day's rise may be the daily cycle."""
        young = self.periods * period.width < 0.9 * DAY if period.width else False
        ratio = np.where(young, _FIRST_DAY_ODDS_RATIO, _ODDS_RATIO)
        higher = ratio * usual / (1 + (ratio - 1) * usual)
        higher = np.maximum(higher, usual + _LEAST_RISE * (1 - usual))
        flagged_rate: Numbers = np.minimum(self.value() * self.flagged, 0.5)
        return np.where(flagged_rate > higher, flagged_rate, higher)

    def _needed(self, sigmas: float) -> Numbers:
        """The binomial part of the variance is known. The rest is only estimated."""
        estimated = 1 - 1 / self.dispersion()
        return sigmas + (widened(sigmas, self.periods) - sigmas) * estimated**2

    def _without_run(self, chosen: Flags) -> "Rates":
        return self.where(chosen, evidence=0, run_rows=0, run_broken=0, run_periods=0)

    def _absorb_run(self, chosen: Flags) -> "Rates":
        """A suspicious run that led to no signal is part of the usual variation."""
        chosen = chosen & (self.run_periods > 0)
        if not chosen.any():
            return self
        periods = np.maximum(self.run_periods, 1)
        z = _z(self._usual(), self.run_broken / periods, self.run_rows / periods)
        return self.where(
            chosen,
            periods=self.periods + periods,
            rows=self.rows + self.run_rows,
            broken=self.broken + self.run_broken,
            ranges=self.ranges + 2 * np.abs(z),
            squares=self.squares + periods * z * z,
        )._without_run(chosen)

    def _usual(self) -> Numbers:
        return (self.broken + 0.5) / (self.rows + 1)

    def _absorb(self, chosen: Flags, usual: Numbers, broken: Numbers, rows: Numbers) -> "Rates":
        z = _z(usual, broken, rows) * (self.periods > 0)
        return self.where(
            chosen,
            periods=self.periods * MEMORY + 1,
            rows=self.rows * MEMORY + rows,
            broken=self.broken * MEMORY + broken,
            ranges=self.ranges * MEMORY + np.abs(z - self.last_z),
            squares=self.squares * MEMORY + z * z,
            last_z=z,
        )


def _z(usual: Numbers, broken: Numbers, rows: Numbers) -> Numbers:
    """The half row keeps one violation, where almost none is expected, from being a huge z."""
    return np.divide(broken - rows * usual, np.sqrt(rows * usual * (1 - usual) + 0.5))


def _evidence(usual: Numbers, higher: Numbers, broken: Numbers, rows: Numbers) -> Numbers:
    """The log likelihood ratio of the higher rate to the usual one."""
    return broken * np.log(higher / usual) + (rows - broken) * np.log((1 - higher) / (1 - usual))


def _deviance(broken: Numbers, rows: Numbers, rate: Numbers) -> Numbers:
    def term(seen: Numbers, expected: Numbers) -> Numbers:
        return seen * np.log(np.maximum(seen, _TINY) / np.maximum(expected, _TINY))

    return 2 * (term(broken, rows * rate) + term(rows - broken, rows * (1 - rate)))
