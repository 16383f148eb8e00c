"""Notices that Sail has come to a halt while it spills.

Its DataFusion (55.1) can deadlock when two partitions spill to one exchange at the same moment.
"""

import time
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

from assay.errors import UpdateError

PATIENCE_SECONDS = 60.0
_IDLE_SHARE = 0.03


class StallWatch:
    """For one query. Sail sends a response at least every 15 seconds, halted or not."""

    def __init__(self) -> None:
        self._began = time.time()
        self._since, self._used = time.monotonic(), time.process_time()

    def check(self) -> None:
        waited, used = time.monotonic() - self._since, time.process_time() - self._used
        if waited < PATIENCE_SECONDS:
            return
        self._since, self._used = self._since + waited, self._used + used
        if used < _IDLE_SHARE * waited and self._has_spilt():
            raise UpdateError(
                "The engine came to a halt while it spilled to disk.",
                hint="Raise `memory` in assay.yml. Or set SAIL_EXECUTION__DEFAULT_PARALLELISM=1, "
                "which is slower and avoids this fault in the engine.",
            )

    def _has_spilt(self) -> bool:
        """A query that has not may just be waiting for a slow source."""
        with suppress(OSError):  # the files are going, so it has not halted
            files = Path(gettempdir()).glob(".tmp*/.tmp*")
            return any(file.stat().st_mtime >= self._began for file in files)
        return False
