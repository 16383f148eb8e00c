"""The lake's files, in folders or in buckets.

Paths have forward slashes, and start at the lake unless they are absolute or URLs.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote, unquote
from uuid import uuid4
from zlib import crc32

import pyarrow as pa
import pyarrow.parquet as pq

from assay.errors import UpdateError
from assay.lake import damage
from assay.lake.locks import Locks
from assay.project.storage import Storage, is_url, split_url
from assay.storage import objects

STAGING = "_assay/staging"
TEMPORARY = ".assay-tmp"
"""How the name of a half-written file ends."""

_FILE_ENDS = (".json", ".parquet", "/_last_checkpoint")


class Store:
    def __init__(self, root: Path | Storage) -> None:
        self.root = str(root)
        self.schemas = root.schemas if isinstance(root, Storage) else {}
        self.shared = is_url(self.root)
        """It has no lock, so other writers may be at work."""
        self.locks = Locks(self.root)
        self._staged_sizes: dict[str, int] = {}
        """Only its transaction changes a staged file, so a listing saves asking a bucket again."""

    def locate(self, path: str) -> str:
        """The path as a person or another tool would name it."""
        return self._remote(path) or str(self._local(path))

    def url(self, path: str) -> str:
        """The path for the engine, which would take `[` or `*` in a plain one for a pattern."""
        if url := self._remote(path):
            bucket, key = split_url(url)
            return f"{bucket.replace('s3://', 's3a://')}/{quote(key, safe='/=')}"  # for Hadoop
        return self._local(path).as_uri()

    def require(self, path: str) -> None:
        """The engine reads a missing file as no rows, so look first."""
        if not self.exists(path):
            raise UpdateError(
                f"A file of the lake is missing: {self.locate(path)}",
                hint=damage.remedy(self.locate(path)),
            )

    def require_whole(self, path: str, size: int) -> None:
        """The engine reads an empty file as no rows, too. An erasure changes old files' sizes."""
        with suppress(FileNotFoundError):
            if self.size(path) == size:
                return
        self.require(path)
        with self.open_parquet(path):
            pass

    def require_decodable(self, path: str) -> None:
        """It reads the whole file, so it is for after a failure."""
        try:
            with self._parquet(path) as file:
                for _ in file.iter_batches(8192, use_threads=False):
                    pass
        except (pa.ArrowException, OSError) as error:
            if _is_of_content(error):
                raise damage.DamagedFileError(self.locate(path), error) from error

    def exists(self, path: str) -> bool:
        if path in self._staged_sizes:
            return True
        if url := self._remote(path):
            look = objects.stat if url.endswith(_FILE_ENDS) else objects.holds_any
            try:
                return bool(look(url))
            except FileNotFoundError:  # not even the bucket
                return False
        return self._local(path).exists()

    def size(self, path: str) -> int:
        if path in self._staged_sizes:
            return self._staged_sizes[path]
        if not (url := self._remote(path)):
            return self._local(path).stat().st_size
        if not (found := objects.stat(url)):
            raise FileNotFoundError(f"{url} was not found")
        return found.size

    def checksum(self, path: str) -> int | None:
        """None in a bucket."""
        if self._remote(path):
            return None
        with self._local(path).open("rb") as file:
            blocks = iter(lambda: file.read(1 << 20), b"")
            return reduce(lambda so_far, block: crc32(block, so_far), blocks, 0)

    def modified(self, path: str) -> float | None:
        """In seconds since 1970. None if there is no such file."""
        if url := self._remote(path):
            return found.modified.timestamp() if (found := objects.stat(url)) else None
        return self._local(path).stat().st_mtime if self.exists(path) else None

    def files_under(self, folder: str) -> list[str]:
        if url := self._remote(folder):
            sizes = {f"{folder}/{file.name}": file.size for file in objects.under(url)}
            if folder.startswith(f"{STAGING}/"):
                self._staged_sizes |= sizes
            return sorted(sizes)
        start = self._local(folder)
        found = (path for path in start.rglob("*") if path.is_file())
        return sorted(f"{folder}/{path.relative_to(start).as_posix()}" for path in found)

    def names_in(self, folder: str, after: str) -> list[str]:
        """Of the files in a folder without subfolders, those that sort after a name."""
        if url := self._remote(folder):
            with suppress(FileNotFoundError):  # not even the bucket
                return objects.names_after(url, after)
            return []
        with suppress(FileNotFoundError):
            return [name for name in os.listdir(self._local(folder)) if name > after]  # noqa: PTH208
        return []

    def read(self, path: str) -> bytes | None:
        if url := self._remote(path):
            return objects.read(url)
        try:
            return self._local(path).read_bytes()
        except FileNotFoundError:
            return None

    @contextmanager
    def open_parquet(self, path: str) -> Iterator[pq.ParquetFile]:
        try:
            with self._parquet(path) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            if _is_of_content(error):
                self.require_decodable(path)
            raise

    def write_parquet(self, path: str, table: pa.Table) -> None:
        with self._writing(path) as target:
            pq.write_table(table, target)

    @contextmanager
    def parquet_writer(
        self, path: str, schema: pa.Schema, statistics: list[str] | bool = True
    ) -> Iterator[pq.ParquetWriter]:
        with (
            self._writing(path) as target,
            pq.ParquetWriter(target, schema, write_statistics=statistics) as writer,
        ):
            yield writer

    def put(self, path: str, data: bytes) -> None:
        """Write or overwrite a file. A reader sees all of it or none."""
        if url := self._remote(path):
            objects.put(url, data)
            return
        with self._beside(path) as temporary:
            temporary.write_bytes(data)
            _sync(temporary)
            temporary.replace(self._local(path))

    def put_if_absent(self, path: str, data: bytes) -> bool:
        """Create a file durably, unless it exists. Of two writers, exactly one gets True."""
        if url := self._remote(path):
            return objects.create(url, data)
        with self._beside(path) as temporary:
            temporary.write_bytes(data)
            _sync(temporary)
            try:
                os.link(temporary, self._local(path))
            except FileExistsError:
                return False
        self.sync([path])
        return True

    def move(self, source: str, target: str) -> None:
        """To a path that nothing names yet, as a move between file systems is a copy."""
        origin, url = self._remote(source), self._remote(target)
        if origin and url:
            objects.copy(origin, url)  # the staged one goes with its transaction
        elif url:
            with self._local(source).open("rb") as file:
                objects.upload(url, file)
        else:
            self._fetch(source, self._ready(target))

    def link(self, source: str, target: str) -> None:
        """Give a file a second name, where the storage can do that without a copy."""
        if not (self._remote(source) or self._remote(target)):
            with suppress(OSError):
                os.link(self._local(source), self._ready(target))

    def replace(self, source: str, target: str) -> None:
        """Move a file over another. A reader sees the one or the other."""
        if self._remote(target):
            self._staged_sizes.pop(target, None)
            self.move(source, target)
            self.delete(source)
            return
        with self._beside(target) as temporary:
            self._fetch(source, temporary)
            _sync(temporary)
            temporary.replace(self._local(target))

    def sync(self, paths: Iterable[str]) -> None:
        """Make these files, and the folders that lead to them, survive a power cut."""
        local = (Path(path) for path in paths if not self._remote(path))
        wanted = {part for path in local for part in (path, *path.parents)}
        for part in sorted(wanted, reverse=True):
            with suppress(PermissionError):  # a folder above a table that lies outside the lake
                _sync(Path(self.root, part))

    def delete(self, path: str, *, within: str | None = None) -> None:
        """Also deletes the folders below `within` that this leaves empty."""
        if url := self._remote(path):
            self._staged_sizes.pop(path, None)
            objects.delete(url)
            return
        target = self._local(path)
        target.unlink(missing_ok=True)
        with suppress(OSError):
            while within is not None and self._local(within) in target.parent.parents:
                target = target.parent
                target.rmdir()

    def delete_if_empty(self, folder: str) -> None:
        if not self._remote(folder):
            with suppress(OSError):
                self._local(folder).rmdir()

    def delete_folder(self, folder: str) -> None:
        if url := self._remote(folder):
            self._staged_sizes.clear()
            with suppress(OSError):
                objects.delete_all(url, (file.name for file in objects.under(url)))
        else:
            shutil.rmtree(self._local(folder), ignore_errors=True)

    def _remote(self, path: str) -> str | None:
        """Its URL, if it lies in a bucket."""
        if is_url(path):
            return path
        return f"{self.root}/{path}" if self.shared and not path.startswith("/") else None

    def _local(self, path: str) -> Path:
        return Path(self.root, path)

    def _parquet(self, path: str) -> pq.ParquetFile:
        if url := self._remote(path):
            # Arrow's own threads would have to call back into Python.
            return pq.ParquetFile(objects.open_object(url), pre_buffer=False)
        return pq.ParquetFile(self._local(path))

    def _fetch(self, source: str, target: Path) -> None:
        if url := self._remote(source):
            with objects.open_object(url) as origin, target.open("wb") as file:
                shutil.copyfileobj(origin, file)
        else:
            shutil.move(self._local(source), target)

    @contextmanager
    def _writing(self, path: str) -> Iterator[Path | IO[bytes]]:
        """An upload that fails can start again from a file."""
        if url := self._remote(path):
            with TemporaryFile() as file:
                yield file
                objects.upload(url, file)
        else:
            yield self._ready(path)

    def _ready(self, path: str) -> Path:
        target = self._local(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    @contextmanager
    def _beside(self, path: str) -> Iterator[Path]:
        temporary = self._ready(path).with_name(f".{uuid4().hex}{TEMPORARY}")
        try:
            yield temporary
        finally:
            temporary.unlink(missing_ok=True)


def path_of_url(url: str) -> str:
    """The reverse of `Store.url`."""
    return unquote(url.removeprefix("file://").replace("s3a://", "s3://", 1))


def _is_of_content(error: Exception) -> bool:
    """Arrow reports bytes that it cannot decode as an OSError too, but with no number."""
    if isinstance(error, OSError):
        return type(error) is OSError and error.errno is None
    return not isinstance(error, MemoryError)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
