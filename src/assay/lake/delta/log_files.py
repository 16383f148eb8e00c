"""The files of a Delta log: its commits and its checkpoints."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from assay.errors import AssayError, UsageError
from assay.lake.damage import DamagedCommitError
from assay.lake.store import Store
from assay.storage.path import Stat

Action = dict[str, Any]

_COMMIT = re.compile(r"\d{20}\.json")
_CHECKPOINT = re.compile(
    r"\d{20}\.checkpoint(?:\.\d{10}\.(?P<parts>\d{10})|\.(?P<id>[0-9a-f-]{36}))?\.(?:parquet|json)"
)


class LogFiles:
    """Each file is listed and read once, as none ever changes."""

    def __init__(self, store: Store, location: str) -> None:
        self.place = store.locate(location)
        self._store, self._folder = store, log_folder(location)
        self._commits: dict[int, list[Action] | None] = {}

    @cached_property
    def versions(self) -> list[int]:
        """Those whose commits are still there, in order."""
        return [int(name[:20]) for name in self._listing if _COMMIT.fullmatch(name)]

    @cached_property
    def checkpoints(self) -> dict[int, list[str]]:
        """The files of one complete checkpoint, for each version that has one."""
        found: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        for name in self._listing:
            if match := _CHECKPOINT.fullmatch(name):
                parts = int(match["parts"] or 1)
                found[int(name[:20]), parts, name if match["id"] else ""].append(name)
        return {key[0]: names for key, names in found.items() if len(names) == key[1]}

    def commit(self, version: int) -> list[Action] | None:
        """None once the log has been cleaned of it."""
        if version not in self._commits:
            self._commits[version] = self._lines(_commit_name(version))
        return self._commits[version]

    def commits(self, versions: Sequence[int]) -> list[list[Action] | None]:
        return self._store.at(self._folder).each(self.commit, versions)

    def modified_ms(self, version: int) -> int | None:
        name = _commit_name(version)
        stat = self._listing.get(name) or self._store.at(f"{self._folder}/{name}").find()
        return (stat[1] + 500) // 1_000_000 if stat else None  # to the microsecond first

    def checkpointed(self, version: int, columns: Sequence[str]) -> Iterator[Action]:
        """A checkpoint's actions, with at least these columns, such as `add.path`."""
        for name in self.checkpoints[version]:
            yield from self._actions(name, columns)

    def sidecar(self, action: Action, columns: Sequence[str]) -> Iterator[Action]:
        return self._actions(f"_sidecars/{unquote(action['path']).rpartition('/')[2]}", columns)

    def unreadable(self, cause: object) -> UsageError:
        return UsageError(f"The Delta table {self.place} cannot be read: {cause}")

    @cached_property
    def _listing(self) -> dict[str, Stat | None]:
        try:
            return dict(sorted(self._store.at(self._folder).entries()))
        except OSError as error:
            raise self.unreadable(error) from None

    def _lines(self, name: str) -> list[Action] | None:
        try:
            data = self._store.read(f"{self._folder}/{name}")
            return None if data is None else _decoded(data)
        except (OSError, ValueError) as error:
            raise self.unreadable(f"_delta_log/{name}: {error}") from None

    def _actions(self, name: str, columns: Sequence[str]) -> Iterator[Action]:
        if name.endswith(".json"):
            yield from self._lines(name) or ()
            return
        try:
            with self._store.open_parquet(f"{self._folder}/{name}") as file:
                rows = file.read(columns=list(columns), use_threads=False)
        except (OSError, pa.ArrowException, AssayError) as error:
            raise self.unreadable(f"_delta_log/{name}: {error}") from None
        for kind in rows.column_names:
            for chunk in rows[kind].drop_null().chunks:
                yield from ({kind: one} for one in chunk.to_pylist(maps_as_pydicts="strict"))


def of_kind(actions: Sequence[Action], kind: str) -> list[Action]:
    return [action[kind] for action in actions if action.get(kind)]


def commit_info(actions: Sequence[Action] | None) -> Action:
    return next(iter(of_kind(actions or (), "commitInfo")), {})


def last_checkpoint(store: Store, location: str) -> int:
    data = store.read(f"{log_folder(location)}/_last_checkpoint")
    return int(json.loads(data)["version"]) if data else -1


def log_folder(location: str) -> str:
    return f"{location}/_delta_log"


def log_path(location: str, version: int) -> str:
    return f"{log_folder(location)}/{_commit_name(version)}"


def read_actions(store: Store, path: str) -> list[Action] | None:
    """A commit of one of the lake's own tables, which is never empty. None if it is missing."""
    if (data := store.read(path)) is None:
        return None
    with suppress(ValueError):
        if actions := _decoded(data):
            return actions
    raise DamagedCommitError(store.locate(path))


def encoded(actions: Iterable[Action]) -> bytes:
    return "".join(json.dumps(action) + "\n" for action in actions).encode()


def _decoded(data: bytes) -> list[Action]:
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def _commit_name(version: int) -> str:
    return f"{version:020}.json"
