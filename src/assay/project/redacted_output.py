"""Keeps secrets out of standard output and standard error, whoever writes to them."""

import atexit
import os
import select
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from threading import RLock, Thread
from typing import Any, TextIO, cast

from assay.project.secrets import PREFIX, redact, spellings

_CHUNK = 1 << 16
_lock = RLock()
_pipes: list["_Pipe"] = []


def redacting(stream: TextIO) -> TextIO:
    return stream if isinstance(stream, _Redacting) else cast(TextIO, _Redacting(stream))


def verbatim(stream: TextIO) -> TextIO:
    """For rows, and for text that has been redacted before it was laid out."""
    _drain_pipes()
    while isinstance(stream, _Redacting):
        stream.release()
        stream.buffer.release()
        stream = stream.target
    return stream


@contextmanager
def redacted_output() -> Iterator[None]:
    out, err = redacting(sys.stdout), redacting(sys.stderr)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        _release(out, err)


def redact_process_output() -> None:
    """It is never undone, as threads, exit handlers and uncaught exceptions print too."""
    # A pipe keeps other programs from the terminal, so it is used only where there are secrets.
    piped = any(name.startswith(PREFIX) for name in os.environ)
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            setattr(sys, name, _Pipe(stream).own if piped else redacting(stream))
    atexit.register(_release, sys.stdout, sys.stderr, *(pipe.others for pipe in _pipes))


def _forget_threads() -> None:
    """A forked child has only one, and the pipes are its parent's to read."""
    global _lock
    _lock = RLock()
    _pipes.clear()


os.register_at_fork(after_in_child=_forget_threads)


class _Redacting:
    """A secret may span several writes, so text that could be the start of one is buffered."""

    def __init__(self, target: TextIO, descriptor: int | None = None) -> None:
        self.target = target
        self.buffer = _Bytes(self)
        self._descriptor = descriptor
        self._waiting = ""

    def write(self, text: str) -> int:
        _drain_pipes()
        with _lock:
            self.buffer.release()
            ready, self._waiting = _split(self._waiting + text)
            self.target.write(ready)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def release(self) -> None:
        with _lock:
            waiting, self._waiting = self._waiting, ""
            if waiting:
                self.target.write(waiting)

    def fileno(self) -> int:
        return self.target.fileno() if self._descriptor is None else self._descriptor

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)


class _Bytes:
    """The `buffer` of a redacting stream. Bytes that are not text pass through unchanged."""

    def __init__(self, text: _Redacting) -> None:
        self._text = text
        self._waiting = ""

    def write(self, data: bytes) -> int:
        _drain_pipes()
        self.pass_on(data)
        return len(data)

    def pass_on(self, data: bytes) -> None:
        with _lock:
            self._text.release()
            self._text.target.flush()
            ready, self._waiting = _split(self._waiting + os.fsdecode(bytes(data)))
            self._text.target.buffer.write(os.fsencode(ready))

    def release(self) -> None:
        waiting, self._waiting = self._waiting, ""
        if waiting:
            self._text.target.buffer.write(os.fsencode(waiting))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._text.target.buffer, name)


class _Pipe:
    """Takes the place of a standard descriptor, which child processes and native code write to."""

    def __init__(self, stream: TextIO) -> None:
        stream.flush()
        descriptor = stream.fileno()
        real = open(  # noqa: SIM115, PTH123
            os.dup(descriptor),
            "w",
            buffering=1 if stream.line_buffering else -1,
            encoding=stream.encoding,
            errors=stream.errors,
        )
        self.own, self.others = _Redacting(real, descriptor), _Redacting(real)
        self._reading, writing = os.pipe()
        os.dup2(writing, descriptor)
        os.close(writing)
        os.set_blocking(self._reading, False)
        _pipes.append(self)
        Thread(target=self._follow, daemon=True).start()

    def drain(self) -> bool:
        """False once nothing can be written to it any more."""
        with _lock, suppress(BlockingIOError):
            while data := os.read(self._reading, _CHUNK):
                # The writer must not wait for a reader that has left.
                with suppress(OSError, ValueError):
                    self.others.buffer.pass_on(data)
                    self.others.flush()
            return False
        return True

    def _follow(self) -> None:
        while select.select([self._reading], [], []) and self.drain():
            pass


def _drain_pipes() -> None:
    """What other programs have written comes before what is written now."""
    for pipe in _pipes:
        pipe.drain()


def _release(*streams: Any) -> None:
    for stream in streams:
        with suppress(OSError, ValueError):  # it is closed
            verbatim(stream).flush()


def _split(text: str) -> tuple[str, str]:
    """What can be shown, and the last characters that could be the start of a secret."""
    clean = redact(text)
    line = clean.rpartition("\n")[2]
    starts = (one[:n] for one in spellings() for n in range(1, min(len(one), len(line) + 1)))
    ready = len(clean) - max((len(start) for start in starts if line.endswith(start)), default=0)
    return clean[:ready], clean[ready:]
