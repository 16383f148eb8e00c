"""When each version of a Delta table was committed, in milliseconds, by Delta Lake's rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from assay.lake.delta.log_files import commit_info
from assay.lake.delta.snapshot import DeltaSnapshot

_LOOKED_BACK = 100


class CommitTimes:
    def __init__(self, snapshot: DeltaSnapshot) -> None:
        self._snapshot, self._log = snapshot, snapshot.log
        self._of_files: dict[int, int] = {}

    def of(self, version: int) -> int | None:
        """None if the log has lost the commit."""
        return self._in_commit(version) or self._of_file(version)

    def last_until(self, moment: int) -> int | None:
        """The version that the table had at that time. None if its log starts later."""
        inside, before = self._eras()
        if at := bisect_right(inside, moment, key=lambda version: self.of(version) or 0):
            return inside[at - 1]
        at = bisect_right(before, moment, key=self._rising(before).__getitem__)
        return before[at - 1] if at else None

    def first_from(self, moment: int) -> int:
        """The first version of that time or later, which may be yet to come."""
        last = self.last_until(moment - 1)
        return (
            min(self._log.versions, default=self._snapshot.version + 1)
            if last is None
            else last + 1
        )

    def _eras(self) -> tuple[list[int], list[int]]:
        """The versions that hold their own times, and those before them."""
        versions, properties = self._log.versions, self._snapshot.properties
        versions = versions[: bisect_right(versions, self._snapshot.version)]
        if properties.get("delta.enableInCommitTimestamps", "").lower() != "true":
            return [], versions
        at = bisect_left(
            versions, int(properties.get("delta.inCommitTimestampEnablementVersion", 0))
        )
        return versions[at:], versions[:at]

    def _in_commit(self, version: int) -> int | None:
        return commit_info(self._log.commit(version)).get("inCommitTimestamp")

    def _of_file(self, version: int) -> int | None:
        """Versions are asked for in order, so each rests on the one before."""
        if version - 1 in self._of_files:
            own = self._log.modified_ms(version) or 0
            self._of_files[version] = max(own, self._of_files[version - 1] + 1)
        elif version not in self._of_files:
            near = range(version - _LOOKED_BACK, version + 1)
            self._of_files |= self._rising([v for v in self._log.versions if v in near])
        return self._of_files.get(version)

    def _rising(self, versions: Sequence[int]) -> dict[int, int]:
        """A file that is no newer than the one before counts as a millisecond later."""
        times, last = {}, 0
        for version in versions:
            times[version] = last = max(self._log.modified_ms(version) or 0, last + 1)
        return times
