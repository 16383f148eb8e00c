"""A file's bytes up to its listed size: hashed as they pass, and decompressed as a stream."""

import hashlib
import re
from contextlib import AbstractContextManager
from typing import IO, Any, cast

import pyarrow as pa

from assay.connectors.files import limits
from assay.connectors.files.faults import CorruptFileError, HoldError, MissingFileError
from assay.storage.file_system import storage_path

_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<bz2>BZh\d1AY&SY)"
)


class _File:
    """Arrow's readers would take an OSError for damage, and the file might be skipped."""

    closed = False

    def __init__(self, file: IO[bytes]) -> None:
        self._read, self.seek, self.tell, self.close = file.read, file.seek, file.tell, file.close

    def read(self, count: int = -1) -> bytes:
        try:
            return self._read(count)
        except OSError as error:
            raise HoldError(f"It cannot be read: {error.strerror}.") from error


class Content(AbstractContextManager["Content"]):
    """The bytes as they are stored. Arrow can read it as a file."""

    closed = False

    def __init__(self, path: str, size: int) -> None:
        try:
            self.file = cast(IO[bytes], _File(storage_path(path).open()))
            """What is read from this directly is outside the digest and the listed size."""
        except FileNotFoundError:
            raise MissingFileError("It went away before it was read.") from None
        except OSError as error:
            raise HoldError(f"It cannot be opened: {error.strerror}.") from error
        self._left = size
        self._hash = hashlib.sha256()
        self._ahead = b""

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()

    @property
    def exhausted(self) -> bool:
        return not self._left and not self._ahead

    def peek(self) -> bytes:
        self._ahead = self._ahead or self.read(limits.CHUNK_BYTES)
        return self._ahead

    def read(self, count: int) -> bytes:
        if self._ahead:
            data, self._ahead = self._ahead[:count], self._ahead[count:]
            return data
        if not self._left:
            return b""
        data = self.file.read(min(count, self._left))
        if not data:
            raise HoldError("It shrank while it was read. The next update reads it again.")
        self._left -= len(data)
        self._hash.update(data)
        return data

    def digest(self) -> str:
        """Of all the bytes, so it reads those that are left."""
        while self.read(limits.CHUNK_BYTES):
            pass
        return self._hash.hexdigest()[:32]


class Expanded:
    """The bytes after decompression. The first bytes tell the codec, whatever the file's name."""

    def __init__(self, content: Content) -> None:
        self._content = content
        magic = _COMPRESSED.match(content.peek())
        self._codec = magic.lastgroup if magic else None
        self._stream: Any = content
        if self._codec:
            self._stream = pa.CompressedInputStream(pa.PythonFile(content, "r"), self._codec)

    def read(self) -> tuple[bytes, bool]:
        """The next chunk, and whether it is the last."""
        try:
            data = self._stream.read(limits.CHUNK_BYTES)
        except (OSError, pa.ArrowException) as error:
            raise CorruptFileError(
                f"Its {self._codec} data is cut short or damaged ({error}). Deliver it again."
            ) from error
        return data, len(data) < limits.CHUNK_BYTES if self._codec else self._content.exhausted
