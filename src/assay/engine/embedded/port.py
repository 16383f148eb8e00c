"""Closes the embedded engine's port behind Assay's own connection.

Sail listens on loopback TCP with no login, and runs any Python that it is sent.
"""

import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from assay.errors import UpdateError

HOST = "127.0.0.1"
_LONGEST_FOLDER = 64
"""The whole path of a Unix socket may have about 100 bytes."""
_BIND_TRIES = 500

Endpoint = tuple[str, int]


class _Gate(DistributionFinder):
    """Sail looks for plug-ins each time it makes a session, and runs no request without one."""

    def __init__(self) -> None:
        self.open = threading.Event()
        self.is_asked = False
        self._keeper = threading.current_thread()

    def find_spec(self, *_: object) -> None:
        return None

    def find_distributions(self, context: object = None) -> list[Distribution]:
        asker = threading.current_thread()
        if isinstance(asker, threading._DummyThread) and asker is not self._keeper:  # Sail's
            self.is_asked = True
            self.open.wait()
        return []


@contextmanager
def holding_requests() -> Iterator[Callable[[], bool]]:
    """Sail runs nothing meanwhile. Gives a function that tells whether it was asked to.

    After an intrusion it runs nothing ever again, as the intruder's request may still be waiting.
    """
    if any(isinstance(finder, _Gate) for finder in sys.meta_path):
        raise IntrusionError
    gate, intruded = _Gate(), False
    sys.meta_path.append(gate)
    try:
        yield lambda: gate.is_asked
    except IntrusionError:
        intruded = True
        raise
    finally:
        if not intruded:
            sys.meta_path.remove(gate)
            gate.open.set()


class IntrusionError(UpdateError):
    def __init__(self) -> None:
        super().__init__(
            "Another program connected to the embedded engine as it started, so it is not used.",
            hint="Nothing that the program sent was run. Start Assay again.",
        )


def close_port(port: int) -> socket.socket:
    """Gives a socket that holds the port, so that nobody can pose as the engine on it."""
    peerless = [one.fileno() for one in _sockets_at(port) if _far_end(one) is None]
    with _unreachable_listener() as stand_in:
        for descriptor in peerless:
            os.dup2(stand_in.fileno(), descriptor, inheritable=False)
    if len(peerless) != 1:  # besides the listener, a connection whose maker has hung up
        raise IntrusionError
    held = socket.socket()
    held.setblocking(True)  # whatever the default is, so that it is not taken for Sail's
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # our connection has the port too
    # This fails while anything listens: an `accept` under way, or a child that is being started.
    for _ in range(_BIND_TRIES):
        with suppress(OSError):
            held.bind((HOST, port))
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            return held
        time.sleep(0.01)
    held.close()
    raise IntrusionError


def cut_strangers(port: int) -> bool:
    """End each connection to the port that this process did not make. Tells if there was one."""
    ours = {_own_end(one) for one in _sockets() if _far_end(one) == (HOST, port)}
    found = False
    for one in _sockets_at(port):
        if _far_end(one) not in ours:
            found = True
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
    return found


def _unreachable_listener() -> socket.socket:
    """Sail may call `accept` once more. On a socket that does not listen, it would spin."""
    listener = socket.socket(socket.AF_UNIX)
    short = None if len(os.fsencode(gettempdir())) <= _LONGEST_FOLDER else "/tmp"
    with TemporaryDirectory(dir=short) as folder:
        listener.bind(f"{folder}/s")
    listener.listen()
    listener.setblocking(False)
    return listener


def _sockets_at(port: int) -> Iterator[socket.socket]:
    return (one for one in _sockets() if _own_end(one) == (HOST, port))


def _sockets() -> Iterator[socket.socket]:
    """The process's non-blocking sockets, as Sail's and gRPC's are. Each is only lent."""
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        try:
            if os.get_blocking(descriptor):
                continue
            lent = socket.socket(fileno=descriptor)
        except OSError:  # it is no socket, or has been closed
            continue
        try:
            if lent.type == socket.SOCK_STREAM and lent.family != socket.AF_UNIX:
                yield lent
        finally:
            lent.detach()


def _own_end(one: socket.socket) -> Endpoint | None:
    return _endpoint(one.getsockname)


def _far_end(one: socket.socket) -> Endpoint | None:
    return _endpoint(one.getpeername)


def _endpoint(ask: Callable[[], Endpoint]) -> Endpoint | None:
    try:
        host, port = ask()[:2]
    except OSError:
        return None
    return host.removeprefix("::ffff:"), port  # gRPC's sockets are for both IPv4 and IPv6
