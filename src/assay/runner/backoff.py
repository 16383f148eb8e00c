"""Lets work that has failed rest, for longer each time, so that it does not crowd out the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from assay.connectors.kafka.connection import BrokerError
from assay.monitoring.events import Stopped, WaitingError

FIRST_SECONDS = 2.0
LONGEST_SECONDS = 600.0
_LONGEST_OUTSIDE = 30.0
"""For brokers and sinks, which come back with no help from us."""


class _Delay(NamedTuple):
    stopped: Stopped
    seconds: float
    until: float


@dataclass
class Backoff:
    _backoff: dict[tuple[tuple[str, ...], bool], _Delay] = field(default_factory=dict)

    def backing_off(self) -> list[Stopped]:
        return [rest.stopped for rest in self._backoff.values() if rest.until > monotonic()]

    def note(self, stopped: Sequence[Stopped], took: float) -> None:
        """`stopped` is all that stands stopped after a round, which `took` that long."""
        before, self._backoff = self._backoff, {}
        for one in (one for one in stopped if not isinstance(one.error, WaitingError)):
            rest = before.get((one.tables, one.sink))
            if rest is None or rest.stopped is not one:
                outside = one.sink or isinstance(one.error, BrokerError)
                seconds = max(FIRST_SECONDS, took, 2 * rest.seconds if rest else 0)
                seconds = min(seconds, _LONGEST_OUTSIDE if outside else LONGEST_SECONDS)
                rest = _Delay(one, seconds, monotonic() + seconds)
            self._backoff[one.tables, one.sink] = rest

    def all_backing_off(self, stopped: Sequence[Stopped]) -> bool:
        backing_off = self.backing_off()
        return all(one in backing_off or isinstance(one.error, WaitingError) for one in stopped)
