"""What rate charts and level charts share: many series that advance together, and their signals."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from typing_extensions import Self

from assay.monitoring.charts.points import Flags, Numbers
from assay.monitoring.charts.records import DAY, KEPT_PERIODS

MEMORY = 1 - 1 / KEPT_PERIODS
"""What is left of a baseline's weight after each period."""
_NEW_NORMAL_PERIODS = 30


@dataclass(frozen=True)
class Period:
    start: int
    width: int
    sigmas: float

    @property
    def cycle(self) -> int:
        return DAY if 0 < self.width < DAY else 7 * DAY


@dataclass(frozen=True)
class Series:
    """Each field has a row for each measure and a column for each key. All start at zero."""

    periods: Numbers
    """In the baseline."""
    flagged: Numbers
    """1 while a signal is active."""
    since: Numbers
    sigmas: Numbers
    last_since: Numbers
    last_until: Numbers
    """With `last_since`, the span of the last signal that has ended."""

    @classmethod
    def blank(cls, measures: int, keys: int) -> Self:
        return cls(**{field.name: np.zeros((measures, keys)) for field in fields(cls)})

    def map(self, function: Callable[[Numbers], Numbers]) -> Self:
        return replace(self, **{name: function(array) for name, array in vars(self).items()})

    def where(self, chosen: Flags, **values: Any) -> Self:
        """A copy, in which the chosen series have these values."""
        if not chosen.any():
            return self
        changed = {name: np.where(chosen, new, getattr(self, name)) for name, new in values.items()}
        return replace(self, **changed)

    def recurring(self, period: Period) -> Flags:
        """A shift that came and went at this time one cycle ago is seasonal, and is learnt."""
        if not self.last_until.any():
            return np.zeros(self.since.shape, bool)
        then = period.start - period.cycle
        brief = self.last_until - self.last_since < period.cycle
        return brief & (self.last_since - period.width <= then) & (then <= self.last_until)

    def ending(self, ended: Flags, period: Period) -> Self:
        return self.where(ended, flagged=0, last_since=self.since, last_until=period.start)

    def without_old_signals(self, period: Period) -> Self:
        """A shift that has lasted a week is the new normal."""
        longest = max(7 * DAY, _NEW_NORMAL_PERIODS * period.width)
        old = (self.flagged > 0) & (period.start - self.since > longest)
        return self.where(old, **dict.fromkeys(vars(self), 0))
