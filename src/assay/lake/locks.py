"""Keeps a lake's folder to one writer, and tells whether anyone reads it. A bucket has no locks."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from assay.errors import UsageError
from assay.lake import damage

_LOCK = "_assay/lock"
_READERS = "_assay/readers"
_WAIT_SECONDS = 0.5


class BusyError(UsageError):
    """Another command is writing to the lake."""


@dataclass(frozen=True)
class Locks:
    root: str
    shared: bool
    """The lake lies in a bucket."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock when its holder dies."""
        path, readers = Path(self.root, _LOCK), Path(self.root, _READERS)
        lock = FileLock(path, timeout=_WAIT_SECONDS)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise BusyError(
                f"Another Assay command is writing to {self.root}.",
                hint="Run this one again when it has ended.",
            ) from None
        except OSError as error:
            if isinstance(error, PermissionError) or error.errno == errno.EROFS:
                raise damage.read_only(error.filename or path, error) from error
            raise
        try:
            if not readers.exists():
                readers.touch()
            yield
        finally:
            lock.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep `maintain` from deleting files meanwhile. It blocks no writer."""
        readers = Path(self.root, _READERS)
        if self.shared or not readers.exists():
            yield
            return
        with readers.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    def has_readers(self) -> bool:
        if self.shared:
            return False
        with Path(self.root, _READERS).open("rb+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
