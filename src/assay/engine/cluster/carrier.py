"""A pickled function that carries the modules it needs. Workers get this file by value."""

import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Carried = tuple[str, str, bytes, str]
"""A module's name, its archive's name and bytes, and the version that it is imported under."""


@dataclass(frozen=True)
class Carrier:
    """It is unpickled as the function itself."""

    command: bytes
    modules: Sequence[Carried]
    current: frozenset[str]
    """The versions that this session may use."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self.command, self.modules, self.current)


def _unpack(command: bytes, modules: Sequence[Carried], current: frozenset[str]) -> Any:
    # One Python process serves session after session, and `sys` is what lasts in it.
    installed: dict[str, tuple[str, str]] = vars(sys).setdefault("_assay_modules", {})
    for name, (version, path) in list(installed.items()):
        if version not in current:
            _forget(name, path)
            del installed[name]
    for name, file, data, version in modules:
        if name not in installed:
            installed[name] = version, _saved(file, data)
            sys.path.insert(0, installed[name][1])
    return pickle.loads(command)


def _forget(name: str, path: str) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != path]
    for loaded in [one for one in sys.modules if one.partition(".")[0] == name]:
        del sys.modules[loaded]


def _saved(name: str, data: bytes) -> str:
    """In the executor's own folder, which Spark deletes with it."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or tempfile.mkdtemp()
    if not (path := Path(folder, name)).exists():
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(data)
        Path(file.name).replace(path)
    return str(path)
