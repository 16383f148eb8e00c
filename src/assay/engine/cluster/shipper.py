"""Sends a cluster's workers the modules that they cannot have installed: ours and the project's."""

import ast
import io
import pickletools
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from pyspark import cloudpickle
from pyspark.sql.connect.session import SparkSession

from assay.engine.cluster import carrier
from assay.engine.failures import while_running
from assay.engine.map_in_arrow import OWN_FUNCTION
from assay.engine.session.call_sites import is_users
from assay.errors import UnsupportedError
from assay.logical import tree
from assay.logical.tree import Expression, Relation

_ISOLATION = "spark.sql.artifact.isolation.enabled"


@dataclass(frozen=True)
class _Archive:
    module: str
    places: tuple[Path, ...]
    data: bytes = field(repr=False)
    imports: frozenset[str] = field(repr=False)

    @cached_property
    def name(self) -> str:
        """Spark's driver refuses other bytes under a name that any session has used."""
        return f"{self.module}-{sha256(self.data).hexdigest()[:16]}.zip"


class Shipper:
    """Modules go as artifacts of the session, where the server keeps sessions' artifacts apart.

    Any other server lists an artifact for all jobs until it restarts, but deletes the file with
    the session. An executor that has not fetched it by then fails every task, whoever's it is.
    So there each function carries its modules.
    """

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._session = str(uuid4())
        self._archives: dict[str, _Archive] = {}
        self._needs: dict[int, list[_Archive]] = {}
        self._uploaded: set[str] = set()

    def provide_for(self, call: Any) -> None:
        """For a call, a step such as `mapInPandas`, or a registration. It may be changed."""
        holder = getattr(call, "func", call)
        for kind in ("python_udf", "python_udtf"):
            if hasattr(holder, kind) and holder.HasField(kind):
                function = getattr(holder, kind)
                own = holder.function_name == OWN_FUNCTION
                needed = [_assay()] if own else self._needed_by(function.command)
                if needed and self._is_isolated:
                    self._upload(needed)
                elif needed:
                    function.command = self._carrying(function.command, needed)

    @cached_property
    def _is_isolated(self) -> bool:
        with while_running():
            return str(self._spark.conf.get(_ISOLATION)).lower() == "true"

    def _needed_by(self, pickled: bytes) -> list[_Archive]:
        """The modules that a function names, and those that their files name."""
        if hash(pickled) not in self._needs:
            waiting, found = _words_in(pickled), []
            known = set(waiting)
            while waiting:
                if archive := self._archive(waiting.pop()):
                    found.append(archive)
                    waiting |= archive.imports - known
                    known |= archive.imports
            self._needs[hash(pickled)] = sorted(found, key=lambda one: one.module)
        return self._needs[hash(pickled)]

    def _archive(self, name: str) -> _Archive | None:
        if name == "assay":
            return _assay()
        if not (places := tuple(_users_module(name))):
            return None
        if name not in self._archives and (files := _files(places)):
            imports = frozenset[str]().union(*map(_imports_of, files.values()))
            self._archives[name] = _Archive(name, places, _zipped(files), imports)
        if (archive := self._archives.get(name)) and archive.places != places:
            raise UnsupportedError(
                f"A cluster cannot tell {archive.places[0]} from {places[0]}.",
                hint="Give one of these modules another name.",
            )
        return archive

    def _upload(self, archives: Iterable[_Archive]) -> None:
        for archive in (one for one in archives if one.name not in self._uploaded):
            with tempfile.TemporaryDirectory() as folder, while_running():
                (file := Path(folder, archive.name)).write_bytes(archive.data)
                try:
                    self._spark.addArtifacts(str(file), pyfile=True)
                finally:  # PySpark puts it on this process's path too
                    sys.path[:] = [entry for entry in sys.path if entry != str(file)]
            self._uploaded.add(archive.name)

    def _carrying(self, command: bytes, archives: Iterable[_Archive]) -> bytes:
        """The project's modules are imported again in each session, as they may keep state."""
        own = _assay()
        modules = [
            (one.module, one.name, one.data, own.name if one is own else self._session)
            for one in archives
        ]
        cloudpickle.register_pickle_by_value(carrier)  # type: ignore[no-untyped-call]
        current = frozenset({own.name, self._session})
        carried = carrier.Carrier(command, modules, current)
        return bytes(cloudpickle.dumps(carried))  # type: ignore[no-untyped-call]


@cache
def _assay() -> _Archive:
    places = (Path(__file__).parents[2],)
    return _Archive("assay", places, _zipped(_files(places)), frozenset())


def _files(places: Sequence[Path]) -> dict[Path, Path]:
    return {f.relative_to(at.parent): f for at in reversed(places) for f in _sources(at)}


def _zipped(files: dict[Path, Path]) -> bytes:
    """The same files give the same bytes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        # A package with no __init__.py is found only by an entry for its folder.
        for parent in sorted({up for inside in files for up in inside.parents if up.name}):
            archive.writestr(zipfile.ZipInfo(f"{parent.as_posix()}/"), "")
        for inside, file in files.items():
            entry = zipfile.ZipInfo(inside.as_posix())
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return data.getvalue()


def calls_in(plan: Relation) -> Iterator[Any]:
    """The parts of a plan that may hold a pickled Python function."""
    for node in tree.walk(plan):
        parts: list[Relation | Expression] = [node, *tree.walk_expressions(node)]
        yield from (tree.body(part) for part in parts if tree.kind(part))


def _words_in(pickled: bytes) -> set[str]:
    return _top_modules(value for _, value, _ in pickletools.genops(pickled))


def _imports_of(file: Path) -> set[str]:
    """An import may stand inside a function, or be given the name as a string."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # no worker can import it either
        return set()
    return _top_modules(
        [
            *(node.name for node in nodes if isinstance(node, ast.alias)),
            *(node.module for node in nodes if isinstance(node, ast.ImportFrom)),
            *(node.value for node in nodes if isinstance(node, ast.Constant)),
        ]
    )


def _top_modules(values: Iterable[object]) -> set[str]:
    names = (value.partition(".")[0] for value in values if isinstance(value, str))
    return set(filter(str.isidentifier, names))


def _users_module(name: str) -> list[Path]:
    """Its file or its folders, if `import name` would find code that is not installed."""
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):  # a module that was made in memory, such as `dlt`
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place) for place in places if is_users(f"{place}/")]


def _sources(place: Path) -> Iterator[Path]:
    if place.is_dir():
        if place.name.isidentifier() and not (place / "pyvenv.cfg").exists():
            for child in sorted(place.iterdir()):
                yield from _sources(child)
    elif place.suffix == ".py":
        yield place
