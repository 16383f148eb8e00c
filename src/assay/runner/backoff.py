"""Exponential backoff for failed tables and sinks, so that they do not crowd out the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from assay.connectors.contract import OutageError
from assay.monitoring.events import Stopped, WaitingError

FIRST_SECONDS = 2.0
LONGEST_SECONDS = 600.0
_LONGEST_EXTERNAL = 30.0
"""For brokers and sinks, which come back with no help from us."""


class _Delay(NamedTuple):
    stopped: Stopped
    seconds: float
    until: float


@dataclass
class Backoff:
    _delays: dict[tuple[tuple[str, ...], bool], _Delay] = field(default_factory=dict)

    def backing_off(self) -> list[Stopped]:
        return [delay.stopped for delay in self._delays.values() if delay.until > monotonic()]

    def note(self, stopped: Sequence[Stopped], took: float) -> None:
        """`stopped` is all that is stopped after a round, which `took` that long."""
        before, self._delays = self._delays, {}
        for one in (one for one in stopped if not isinstance(one.error, WaitingError)):
            delay = before.get((one.tables, one.sink))
            if delay is None or delay.stopped is not one:
                is_external = one.sink or isinstance(one.error, OutageError)
                seconds = max(FIRST_SECONDS, took, 2 * delay.seconds if delay else 0)
                seconds = min(seconds, _LONGEST_EXTERNAL if is_external else LONGEST_SECONDS)
                delay = _Delay(one, seconds, monotonic() + seconds)
            self._delays[one.tables, one.sink] = delay

    def all_backing_off(self, stopped: Sequence[Stopped]) -> bool:
        backing_off = self.backing_off()
        return all(one in backing_off or isinstance(one.error, WaitingError) for one in stopped)
