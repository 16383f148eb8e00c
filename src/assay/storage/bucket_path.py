"""Objects and prefixes in S3, Azure and Google Cloud Storage."""

import errno
import io
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any, Literal
from urllib.parse import quote
from zlib import crc32

from assay.project.storage import split_url
from assay.storage.buckets import TRIES, ask
from assay.storage.path import Stat, StoragePath, T

COPY_SECONDS = 60

_AT_ONCE = 8
_FILE_ENDS = (".json", ".parquet", "/_last_checkpoint")
_LARGEST_S3_COPY = 5 << 30
_WINDOW = 1 << 20
_LARGEST_WINDOW = 1 << 24


class BucketPath(StoragePath):
    remote = True

    def url(self) -> str:
        bucket, key = split_url(self.place)
        return f"{bucket.replace('s3://', 's3a://')}/{quote(key, safe='/=')}"  # for Hadoop

    def exists(self) -> bool:
        """To save a request, the end of the name decides whether a file or a folder is meant."""
        with suppress(FileNotFoundError):  # not even the bucket
            return bool(self.find()) if self.place.endswith(_FILE_ENDS) else self._holds_any()
        return False

    def kind(self) -> Literal["file", "folder"] | None:
        found = self.find() if split_url(self.place)[1] else None
        if found and found[0]:  # Azure shows a folder as an empty object
            return "file"
        return "folder" if self._holds_any() else "file" if found else None

    def stat(self) -> Stat:
        return _stat_of(ask(self.place, lambda client, key: client.head(key)))

    def entries(self) -> Iterator[tuple[str, Stat | None]]:
        found = ask(self.place, lambda client, key: client.list_with_delimiter(key or None))
        folders = dict.fromkeys(prefix.rpartition("/")[2] for prefix in found["common_prefixes"])
        yield from (self._by_name(found["objects"]) | folders).items()

    def files(self) -> dict[str, Stat]:
        found = ask(self.place, lambda client, key: client.list(key or None).collect())
        return self._by_name(found)

    def names_after(self, name: str) -> list[str]:
        def request(client: Any, key: str) -> Any:
            return client.list(key, offset=f"{key}/{name}").collect()

        with suppress(FileNotFoundError):  # not even the bucket
            return list(self._by_name(ask(self.place, request)))
        return []

    def read(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return ask(self.place, lambda client, key: bytes(client.get(key).bytes()))
        return None

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Ranges(self.place))

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """Through a file, from which an upload that fails can start again."""

        def upload(client: Any, key: str) -> None:
            file.seek(0)
            client.put(key, file)

        with TemporaryFile() as file:
            yield file
            ask(self.place, upload)

    @contextmanager
    def editing(self) -> Iterator[IO[bytes]]:
        with self.open() as origin, self.writing() as file:
            shutil.copyfileobj(origin, file)
            yield file

    def put(self, data: bytes) -> None:
        ask(self.place, lambda client, key: client.put(key, data))

    def put_if_absent(self, data: bytes) -> bool:
        """True if the object now holds this data.

        No failure settles that: a request may take effect and lose its answer, its repetition is
        then refused, and S3 refuses one that merely overlaps another. So the object is read. After
        an OSError it may still appear.
        """
        for attempt in range(1, 2 * TRIES + 1):
            try:
                ask(self.place, lambda client, key: client.put(key, data, mode="create"), tries=1)
            except OSError as error:
                if (found := self.read()) is not None:
                    return found == data
                if error.errno != errno.EIO or attempt == 2 * TRIES:
                    raise
                time.sleep(0.1 * attempt)
            else:
                break
        return True

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            ask(self.place, lambda client, key: client.delete(key))

    def delete_folder(self) -> None:
        with suppress(OSError):
            self.delete_files(self.files())

    def delete_files(self, names: Iterable[str]) -> None:
        """These paths below this folder, in as few requests as the store allows."""
        if below := list(names):
            ask(self.place, lambda client, key: client.delete([f"{key}/{name}" for name in below]))

    def each(self, call: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(call, *arguments))

    def take(self, source: StoragePath) -> None:
        """It returns once the object is whole. A reader of an old one sees the one or the other."""
        if not (isinstance(source, BucketPath) and self._copied_by_store(source)):
            super().take(source)

    def _copied_by_store(self, source: "BucketPath") -> bool:
        bucket, key = split_url(source.place)
        azure = bucket.startswith("abfs")
        # Azure would first empty a blob that is there, and might then fail.
        if bucket != split_url(self.place)[0] or (azure and self.find()):
            return False
        try:
            ask(self.place, lambda client, to: client.copy(key, to))
        except OSError:
            if not (found := source.find()) or found[0] <= _LARGEST_S3_COPY:
                raise
            return False
        return not azure or self._await_copy(source.stat()[0])

    def _await_copy(self, size: int) -> bool:
        """Azure may answer "pending", which obstore takes for success.

        The blob is empty until the copy ends, and stays so if it fails. A copy that takes too long
        is abandoned.
        """
        pause, deadline = 0.05, time.monotonic() + COPY_SECONDS
        while not (found := self.find()) or found[0] != size:
            if time.monotonic() > deadline:
                self.delete()  # it cannot be written while the copy is pending
                return False
            time.sleep(pause)
            pause = min(2 * pause, 2)
        return True

    def _holds_any(self) -> bool:
        return ask(self.place, lambda client, key: any(client.list(key or None, chunk_size=1)))

    def _by_name(self, found: Iterable[Any]) -> dict[str, Stat]:
        """Some tools mark a folder with an empty object of its own name, which is left out."""
        key = split_url(self.place)[1]
        listed = (meta for meta in found if meta["path"] != key)
        return {meta["path"].removeprefix(f"{key}/"): _stat_of(meta) for meta in listed}


class _Ranges(io.RawIOBase):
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


def _stat_of(meta: Any) -> Stat:
    milliseconds = round(meta["last_modified"].timestamp() * 1000)
    return meta["size"], milliseconds * 1_000_000, crc32((meta["e_tag"] or "").strip('"').encode())
