"""The only access to files: list, stat and open. A path may be the URL of an object."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO
from zlib import crc32

from assay.connectors.files.faults import HoldError
from assay.project.storage import is_url, split_url
from assay.storage import objects

Stat = tuple[int, int, int]
"""Size, modification time in nanoseconds, and a number that any write changes."""


def kind(path: str) -> str | None:
    """`file`, `folder`, or None if there is neither."""
    if is_url(path):
        found = objects.stat(path) if split_url(path)[1] else None
        if found and found.size:  # Azure shows a folder as an empty object
            return "file"
        return "folder" if objects.holds_any(path) else "file" if found else None
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return None
    return "folder" if stat.S_ISDIR(mode) else "file" if stat.S_ISREG(mode) else None


def file_stat(path: str) -> Stat:
    if is_url(path):
        if not (listed := objects.stat(path)):
            raise FileNotFoundError(errno.ENOENT, f"{path} was not found")
        return _stat_of(listed)
    found = os.stat(path)  # noqa: PTH116
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def entries(folder: str) -> Iterator[tuple[str, Stat | None]]:
    """The names in a folder, with None for a subfolder. Pipes and dead links are left out."""
    if is_url(folder):
        files, folders = objects.children(folder)
        yield from ((file.name, _stat_of(file)) for file in files if file.name not in folders)
        yield from ((name, None) for name in folders)
        return
    # Through a descriptor, each stat looks up one name and not the whole path.
    descriptor = os.open(folder, os.O_RDONLY) if os.scandir in os.supports_fd else None
    try:
        with os.scandir(folder if descriptor is None else descriptor) as listing:
            for entry in listing:
                try:
                    if entry.is_file():
                        found = entry.stat()
                        yield entry.name, (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
                    elif entry.is_dir():
                        yield entry.name, None
                except OSError as error:
                    if error.errno not in (errno.ENOENT, errno.ELOOP):
                        raise
    finally:
        if descriptor is not None:
            os.close(descriptor)


def identity(folder: str) -> str:
    """The same for every path that links lead to one folder by."""
    return folder if is_url(folder) else os.path.realpath(folder)


def open_file(path: str) -> BinaryIO:
    if is_url(path):
        return io.BufferedReader(_Object(path))
    return open(path, "rb", buffering=0)  # noqa: PTH123


class _Object(objects.Ranges):
    def readinto(self, buffer: Any) -> int:
        """Arrow's readers would take an OSError for damage, and the file might be passed over."""
        try:
            return super().readinto(buffer)
        except OSError as error:
            raise HoldError(f"It cannot be read: {error.strerror}.") from error


def _stat_of(listed: objects.Listed) -> Stat:
    milliseconds = round(listed.modified.timestamp() * 1000)
    return listed.size, milliseconds * 1_000_000, crc32(listed.tag.encode())
