"""A cluster's workers: running Python on them, and checking first that they have what it needs."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
from packaging.requirements import Requirement
from pyspark.sql.types import StringType, StructType

from assay.engine import map_in_arrow
from assay.engine.cluster.on_worker import look_around, with_variables
from assay.errors import UsageError
from assay.logical.tree import Relation
from assay.project.storage import endpoint_variables

_NOT_ON_WORKERS = {
    *("cryptography", "grandalf", "jinja2", "packaging", "pyroaring", "pysail", "pyspark-client"),
    *("rich", "typer"),
}
_MORE_THAN_CORES = 1 << 16


class Workers:
    def __init__(self, collect: Callable[[Relation], pa.Table]) -> None:
        self._collect = collect
        self._cores = 0
        self._readable: set[Path] = set()
        self._writable: set[Path] = set()

    @property
    def cores(self) -> int:
        if not self._cores:
            self._check({}, "")
        return self._cores

    def mapped(
        self, function: map_in_arrow.Mapper, schema: StructType, tasks: int | None
    ) -> Relation:
        """Calls `function` once with each number below `tasks`, or else once on every core."""
        # Without the endpoints, a worker would take a private store's requests to the public cloud.
        placed = partial(with_variables, endpoint_variables(), function)
        return map_in_arrow.over_numbers(placed, schema, tasks or _MORE_THAN_CORES, tasks)

    def require_readable(self, path: Path) -> None:
        """One file stands for its folder."""
        if path.parent not in self._readable:
            self._check({str(path): os.R_OK}, f"read {path}")
            self._readable.add(path.parent)

    def require_writable(self, folder: Path) -> None:
        """Else they might write to a disk of their own. One folder stands for those beside it."""
        if folder.parent not in self._writable:
            folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=folder, prefix=".") as mark:
                self._check({mark.name: os.F_OK, str(folder): os.W_OK}, f"write to {folder}")
            self._writable.add(folder.parent)

    def _check(self, paths: dict[str, int], doing: str) -> None:
        wanted = [] if self._cores else requirements()
        look = partial(look_around, [one.name for one in wanted], paths)
        answers = self._collect(self.mapped(look, StructType().add("found", StringType()), None))
        found = [json.loads(text) for text in answers["found"].to_pylist()]
        _refuse_lacking(found, wanted)
        for path, access in paths.items():
            hosts = _hosts(one for one in found if path in one["barred"])
            if hosts and os.access(path, access):
                raise UsageError(
                    f"The cluster's workers on {hosts} cannot {doing}.",
                    hint="Use object storage, or mount the folder at the same path on every "
                    "machine and give Spark's user access to it.",
                )
        self._cores = len(found)


def requirements() -> list[Requirement]:
    """What Assay's readers import. A worker has PySpark, but maybe not what its client needs."""
    merged: dict[str, Requirement] = {}
    for package in ("assay-lakehouse", "pyspark-client"):
        for one in map(Requirement, metadata.requires(package) or ()):
            if one.marker is None and one.name.lower() not in _NOT_ON_WORKERS:
                merged.setdefault(one.name.lower(), one)
    return list(merged.values())


def _refuse_lacking(found: list[dict[str, Any]], wanted: list[Requirement]) -> None:
    lacking = [
        (worker, one, version)
        for worker in found
        for one in wanted
        if not (version := worker["versions"][one.name])
        or not one.specifier.contains(version, prereleases=True)
    ]
    if lacking:
        named = {f"{one} (found {have})" if have else str(one) for _, one, have in lacking}
        install = " ".join(sorted({f"'{one}'" for _, one, _ in lacking}))
        raise UsageError(
            f"The cluster's workers on {_hosts(worker for worker, _, _ in lacking)} lack "
            f"these Python packages: {', '.join(sorted(named))}.",
            hint=f"In the environment that Spark runs Python from: pip install {install}",
        )


def _hosts(workers: Iterable[dict[str, Any]]) -> str:
    names = sorted({worker["host"] for worker in workers})
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
