"""The stored description of a table's charts: what they measure, how far, and their signals."""

from datetime import datetime
from typing import Literal

from assay.lake.state import Record

DAY = 86_400
KEPT_PERIODS = 700
"""A week of quarter hours."""
ROWS = "rows"

Kind = Literal["rate", "volume", "level"]


class Subject(Record):
    """What the charts of a table measure. If it changes, they start again."""

    time: str | None
    """None where the table has no event time, and each landing is a point."""
    key: tuple[str, ...]
    rules: tuple[str, ...]
    """The names of the expectations."""
    columns: tuple[str, ...]
    code: str = ""
    """A hash of the expectations' conditions and of the settings."""

    def measures(self) -> list[tuple[Kind, str]]:
        rates: list[tuple[Kind, str]] = [("rate", expectation) for expectation in self.rules]
        levels: list[tuple[Kind, str]] = [("level", name) for name in self.columns]
        return [*rates, ("volume", ROWS), *levels]

    def sums(self) -> list[str]:
        """The numbers of a point. All add up, so a period may arrive in any number of batches."""
        broken = [f"broken_{index}" for index in range(len(self.rules))]
        moments = ("count", "sum", "squares")
        return [ROWS, *broken, *(f"{m}_{i}" for i in range(len(self.columns)) for m in moments)]


class Signal(Record):
    kind: Kind
    measure: str
    key: str | None
    """None for the table as a whole."""
    since: datetime
    baseline: float
    value: float
    sigmas: float
    keys: int = 0
    """How many keys have shifted, where they are too many to be named one by one."""

    @property
    def identity(self) -> tuple[str, str, str | None]:
        return self.kind, self.measure, self.key

    def amount(self, value: float) -> str:
        if self.kind == "rate":
            return f"{value * 100:.3g}%"
        return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"

    def shift(self) -> str:
        return f"{self.amount(self.baseline)} to {self.amount(self.value)}"

    def sentence(self) -> str:
        what = {
            "rate": f"the share of rows that break {self.measure}",
            "volume": "the number of rows in a period",
            "level": f"the mean of {self.measure}",
        }[self.kind]
        whose = f"for {self.keys:,} keys, " if self.keys else ""
        whose = whose if self.key is None else f"for {self.key}, "
        return f"{whose}{what} went from {self.shift()}, since {self.since:%Y-%m-%d %H:%M} UTC"


class Summary(Record):
    subject: Subject
    width: int
    """Of a period, in seconds. 0 where each landing is a point."""
    keyed: bool
    """False too if the key has too many values to chart."""
    position: int = 0
    """The journal entry up to which the table's rows are measured."""
    reached: datetime | None = None
    """The latest time among the rows that were measured last."""
    judged: int | None = None
    """The start of the last period that the baselines include, in seconds since 1970."""
    late: float = 0
    """The rows that have arrived for periods after those were evaluated."""
    signals: tuple[Signal, ...] = ()
