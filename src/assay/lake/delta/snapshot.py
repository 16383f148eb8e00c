"""A Delta table as of one version, from its checkpoint and the commits after that.

delta-rs does not give a file's deletion vector or its partition's text, which the change feed and
times without a zone need. It also refuses an unknown feature before it can be named.
"""

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from assay.lake.delta.log_files import Action, LogFiles, of_kind

_ADD = ("path", "partitionValues", "size", "modificationTime", "deletionVector")


class DeltaSnapshot:
    def __init__(self, log: LogFiles, version: int | None = None) -> None:
        self.log = log
        latest = max([*log.versions[-1:], *log.checkpoints], default=None)
        if latest is None:
            raise log.unreadable("its log is empty.")
        self.version = latest if version is None else version
        if not 0 <= self.version <= latest:
            raise log.unreadable(f"it has no version {version}. The latest is {latest}.")
        self._checkpoint = max((v for v in log.checkpoints if v <= self.version), default=-1)
        versions = range(self._checkpoint + 1, self.version + 1)
        if missing := set(versions) - set(log.versions):
            raise log.unreadable(f"its log no longer has version {max(missing)}.")
        commits = log.commits(versions)
        self._commits = [commit for commit in commits if commit is not None]
        if len(self._commits) < len(commits):
            raise log.unreadable("its log is being cleaned.")

    @cached_property
    def protocol(self) -> Action:
        return self._latest("protocol")

    @cached_property
    def metadata(self) -> Action:
        return self._latest("metaData")

    @property
    def properties(self) -> dict[str, str]:
        return self.metadata.get("configuration") or {}

    def adds(self) -> list[Action]:
        """The actions that added the files which it holds."""
        standing = {_identity(add): add for add in self._checkpointed_adds()}
        for actions in self._commits:
            for remove in of_kind(actions, "remove"):
                standing.pop(_identity(remove), None)
            standing |= {_identity(add): add for add in of_kind(actions, "add")}
        return [*standing.values()]

    def _latest(self, kind: str) -> Action:
        for actions in reversed(self._commits):
            if found := of_kind(actions, kind):
                return found[-1]
        if found := of_kind(self._checkpointed([kind]), kind):
            return found[0]
        raise self.log.unreadable(f"its log has no {kind}.")

    def _checkpointed(self, columns: list[str]) -> list[Action]:
        return [*self.log.checkpointed(self._checkpoint, columns)] if self._checkpoint >= 0 else []

    def _checkpointed_adds(self) -> Iterator[Action]:
        # Statistics are most of a checkpoint, and only a deletion vector needs its file's.
        masked = "deletionVectors" in (self.protocol.get("readerFeatures") or ())
        columns = [f"add.{name}" for name in (*_ADD, *["stats"] * masked)]
        actions = self._checkpointed([*columns, "sidecar.path"])
        yield from of_kind(actions, "add")
        for sidecar in of_kind(actions, "sidecar"):
            yield from of_kind([*self.log.sidecar(sidecar, columns)], "add")


def _identity(file: Action) -> tuple[object, ...]:
    """The same path with another deletion vector is another file."""
    vector = file.get("deletionVector") or {}
    return unquote(file["path"]), vector.get("pathOrInlineDv"), vector.get("offset")
