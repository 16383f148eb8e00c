"""Objects in S3, Azure and Google Cloud Storage, by URL."""

import errno
import io
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from assay.project.storage import split_url
from assay.storage.buckets import TRIES, ask

COPY_SECONDS = 60

_LARGEST_S3_COPY = 5 << 30
_WINDOW = 1 << 20
_LARGEST_WINDOW = 1 << 24


class Listed(NamedTuple):
    name: str
    """Below the folder that was listed."""
    size: int
    modified: datetime
    tag: str
    """Any write changes it."""


def stat(url: str) -> Listed | None:
    try:
        return _listed(ask(url, lambda client, key: client.head(key)), "")
    except FileNotFoundError:
        return None


def holds_any(folder: str) -> bool:
    return ask(folder, lambda client, key: any(client.list(key or None, chunk_size=1)))


def under(folder: str) -> list[Listed]:
    """At any depth."""
    found = ask(folder, lambda client, key: client.list(key or None).collect())
    return _within(folder, found)


def names_after(folder: str, name: str) -> list[str]:
    found = ask(folder, lambda client, key: client.list(key, offset=f"{key}/{name}").collect())
    return [file.name for file in _within(folder, found)]


def children(folder: str) -> tuple[list[Listed], list[str]]:
    """The objects directly in a folder, and the names of its subfolders."""
    found = ask(folder, lambda client, key: client.list_with_delimiter(key or None))
    folders = [prefix.rpartition("/")[2] for prefix in found["common_prefixes"]]
    return _within(folder, found["objects"]), folders


def read(url: str) -> bytes | None:
    try:
        return ask(url, lambda client, key: bytes(client.get(key).bytes()))
    except FileNotFoundError:
        return None


def put(url: str, data: bytes) -> None:
    ask(url, lambda client, key: client.put(key, data))


def upload(url: str, file: IO[bytes]) -> None:
    def from_the_start(client: Any, key: str) -> None:
        file.seek(0)
        client.put(key, file)

    ask(url, from_the_start)


def create(url: str, data: bytes) -> bool:
    """Put an object unless one is there. True if it now holds this data.

    No failure settles that: a request may take effect and lose its answer, its repetition is then
    refused, and S3 refuses one that merely overlaps another. So the object is read. After an
    OSError it may still appear.
    """
    for attempt in range(1, 2 * TRIES + 1):
        try:
            ask(url, lambda client, key: client.put(key, data, mode="create"), tries=1)
        except OSError as error:
            if (found := read(url)) is not None:
                return found == data
            if error.errno != errno.EIO or attempt == 2 * TRIES:
                raise
            time.sleep(0.1 * attempt)
        else:
            break
    return True


def copy(source: str, target: str) -> None:
    """It returns once the target is whole. A reader of an old target sees the one or the other."""
    if not _copied_by_store(source, target):
        # obstore cannot be asked for one object while it sends another.
        with open_object(source) as origin, TemporaryFile() as file:
            shutil.copyfileobj(origin, file)
            upload(target, file)


def _copied_by_store(source: str, target: str) -> bool:
    bucket, key = split_url(source)
    azure = bucket.startswith("abfs")
    # Azure would first empty a blob that is there, and might then fail.
    if bucket != split_url(target)[0] or (azure and stat(target)):
        return False
    try:
        ask(target, lambda client, to: client.copy(key, to))
    except OSError:
        if not (found := stat(source)) or found.size <= _LARGEST_S3_COPY:
            raise
        return False
    return not azure or _await_copy(source, target)


def _await_copy(source: str, target: str) -> bool:
    """Azure may answer "pending", which obstore takes for success.

    The blob is empty until the copy ends, and stays so if it fails. One that takes too long is
    given up.
    """
    size = ask(source, lambda client, key: client.head(key))["size"]
    pause, deadline = 0.05, time.monotonic() + COPY_SECONDS
    while not (found := stat(target)) or found.size != size:
        if time.monotonic() > deadline:
            delete(target)  # it cannot be written while the copy is pending
            return False
        time.sleep(pause)
        pause = min(2 * pause, 2)
    return True


def delete(url: str) -> None:
    with suppress(FileNotFoundError):
        ask(url, lambda client, key: client.delete(key))


def delete_all(folder: str, names: Iterable[str]) -> None:
    if below := list(names):
        ask(folder, lambda client, key: client.delete([f"{key}/{name}" for name in below]))


def open_object(url: str) -> io.BufferedReader:
    return io.BufferedReader(Ranges(url))


class Ranges(io.RawIOBase):
    """One version of an object. A small one takes one request, and a long read ever larger ones."""

    def __init__(self, url: str) -> None:
        self._url, self._position = url, 0
        self._same_version: dict[str, str] = {}
        self._fetch(0, _WINDOW)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        end = self._start + len(self._window)
        if not self._start <= self._position < end:
            ahead = 2 * len(self._window) if self._position == end else 0
            self._fetch(self._position, min(max(len(buffer), ahead, _WINDOW), _LARGEST_WINDOW))
        data = self._window[self._position - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, start: int, count: int) -> None:
        def request(client: Any, key: str) -> tuple[Any, memoryview]:
            answer = client.get(
                key, options={"range": (start, start + count), **self._same_version}
            )
            return answer.meta, memoryview(answer.bytes())

        meta, self._window = ask(self._url, request)
        self._start, self._size = start, int(meta["size"])
        self._same_version = {"if_match": meta["e_tag"]} if meta["e_tag"] else {}


def _within(folder: str, found: Iterable[Any]) -> list[Listed]:
    """Some tools mark a folder with an empty object of its own name."""
    key = split_url(folder)[1]
    return [_listed(meta, f"{key}/") for meta in found if meta["path"] != key]


def _listed(meta: Any, prefix: str) -> Listed:
    name = meta["path"].removeprefix(prefix)
    return Listed(name, meta["size"], meta["last_modified"], (meta["e_tag"] or "").strip('"'))
