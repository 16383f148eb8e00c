"""A window that moves over a file's text, in UTF-8 whatever the file was saved in.

It notes the encoding and the text's length on the file as it goes.
"""

import codecs
import re

from assay.connectors.files import encoding, limits
from assay.connectors.files.content import Content, Expanded
from assay.connectors.files.faults import CorruptFileError, HoldError
from assay.connectors.files.read.blocks import File

_FOREIGN = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF document",
    b"Obj\x01": "an Avro file",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xfd7zXZ": "compressed with xz",
    b"\x04\x22\x4d\x18": "compressed with lz4",
    b"7z\xbc\xaf": "a 7z archive",
}
_ANY_FOREIGN = tuple(_FOREIGN)
_EITHER_END = ("utf-16", "utf-32")
_CONTROL = re.compile(rb"[\x02-\x08\x0e-\x19]")


class Text:
    """`window` is the text not taken yet, and `done` says that the file has no more.

    Take whole records from the window before you extend it, or it grows until the file is held.
    """

    def __init__(
        self, file: File, content: Content, stated: str | None, *, utf8_if_unsure: bool = False
    ) -> None:
        self._file = file
        self._source = Expanded(content)
        self._stated = stated
        self._utf8_if_unsure = utf8_if_unsure
        self._decoder: codecs.IncrementalDecoder | None = None
        head, self.done = self._source.read()
        declared, length = encoding.declared(head)
        name = declared or stated or file.split.detail.encoding or encoding.wide(head)
        file.encoding = name if name not in _EITHER_END else encoding.wide(head) or f"{name}-be"
        if not declared and not name.startswith(_EITHER_END):
            _refuse_foreign(head)
        self.offset = 0
        """Where the window starts in the text."""
        self.window = self._decode(head[length:])

    def extend(self) -> None:
        """Widens the window, for a record that does not end inside it."""
        if len(self.window) > limits.RECORD_BYTES:
            raise limits.record_too_big()
        # Doubling keeps the cost of looking through a long record again and again linear.
        wanted = min(2 * len(self.window), limits.RECORD_BYTES)
        chunks, size = [self.window], len(self.window)
        while not self.done and size <= wanted:
            data, self.done = self._source.read()
            chunks.append(self._decode(data))
            size += len(chunks[-1])
        self.window = b"".join(chunks)

    def take(self, count: int) -> bytes:
        data, self.window = self.window[:count], self.window[count:]
        self.offset += len(data)
        return data

    def skip_to(self, offset: int) -> bytes:
        """Moves past text that has landed, and gives its last byte."""
        last = b""
        while self.offset < offset and (self.window or not self.done):
            if not self.window:
                self.extend()
            last = self.take(offset - self.offset)[-1:] or last
        if not self.window:
            self.extend()
        return last

    def whole_lines(self) -> int:
        """How many bytes of the window are lines that have ended."""
        feed = self.window.rfind(b"\n") + 1
        # A CR that ends the window may be half of a CRLF.
        last = len(self.window) - (not self.done)
        return max(feed, self.window.rfind(b"\r", feed, last) + 1)

    def _decode(self, data: bytes) -> bytes:
        file = self._file
        if not file.encoding and not data.isascii():
            file.encoding = self._guess(data)
            file.ascii_until = file.end + len(data) - len(data.lstrip(encoding.ASCII))
        if file.encoding not in ("", "utf-8"):
            data = self._transcode(data, file.encoding)
        file.end += len(data)
        return data

    def _guess(self, data: bytes) -> str:
        if encoding.is_utf8(data, self.done):
            return "utf-8"
        try:
            return encoding.code_page(data, self.done)
        except HoldError:
            if self._utf8_if_unsure:
                return "utf-8"
            raise

    def _transcode(self, data: bytes, name: str) -> bytes:
        if not self._stated:
            encoding.refuse_mixture(data, name, self.done)
        self._decoder = self._decoder or codecs.getincrementaldecoder(name)()
        try:
            text = self._decoder.decode(data).encode()
        except UnicodeError as error:
            raise HoldError(
                f"It is not valid {name} throughout. "
                "Set the option `encoding` to the right one, or save it as UTF-8."
            ) from error
        # Half a character leaves the last line invalid, as it would in UTF-8.
        return text + b"\xff" if self.done and self._decoder.getstate()[0] else text


def _refuse_foreign(head: bytes) -> None:
    if head.startswith(_ANY_FOREIGN):
        kind = next(kind for magic, kind in _FOREIGN.items() if head.startswith(magic))
    elif len(_CONTROL.findall(head, 0, 256)) > 4 and b"\n" not in head[:8]:
        kind = "binary data"
    else:
        return
    raise CorruptFileError(
        f"It is {kind}, not text. Deliver it as text (plain, gzip or zstd), "
        "or leave it out with the option `pathGlobFilter`."
    )
