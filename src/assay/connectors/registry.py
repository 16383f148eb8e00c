"""Chooses the source for a read in the user's code."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from pyspark.sql.types import StructType

from assay.connectors.contract import Source
from assay.connectors.files.source import file_source
from assay.connectors.kafka.options import subscription_name
from assay.connectors.kafka.source import kafka_source
from assay.errors import CodeError
from assay.logical.tree import Relation
from assay.project.project import Project
from assay.sql.types import parse_schema
from assay.storage.file_system import storage_path

_TABLE = "outside table"


@dataclass(frozen=True)
class Request:
    """A read from outside the lake, as the user's code asks for it."""

    format: str
    paths: tuple[str, ...]
    options: tuple[tuple[str, str], ...] = ()
    schema: str = ""
    streaming: bool = False

    @property
    def definition(self) -> str:
        """What tells this read from the flow's others, from one update to the next."""
        paths = [path.rstrip("/") for path in self.paths]
        return sha256(repr((paths, self.streaming)).encode()).hexdigest()[:12]

    def __str__(self) -> str:
        return ", ".join(self.paths) or self.format


def request_of(read: Relation) -> Request:
    source = read.read.data_source
    options = dict(source.options)
    by_option = [options.pop(key) for key in list(options) if key.lower() == "path"]
    if source.format.lower() == "kafka":
        by_option = [subscription_name(options)]
    return Request(
        format=source.format or "delta",
        paths=(*source.paths, *by_option),
        options=tuple(sorted(options.items())),
        schema=source.schema,
        streaming=read.read.is_streaming,
    )


def request_for_table(location: str, options: Mapping[str, str], *, streaming: bool) -> Request:
    """For an entry of the `tables` setting."""
    return Request(_TABLE, (location,), tuple(sorted(options.items())), streaming=streaming)


def open_source(
    request: Request, project: Project, time_zone: str, now: datetime | None = None
) -> Source:
    if request.format == _TABLE or _is_stand_in(request, project):
        request = _as_stored(request, project)
    options = dict(request.options)
    if request.format.lower() == "delta":
        from assay.connectors.delta.options import delta_source  # delta-rs is slow to import

        return delta_source(
            request.paths, options, project.path_map, time_zone, streaming=request.streaming
        )
    if request.format.lower() == "kafka":
        return kafka_source(options, request.schema, project.path_map, streaming=request.streaming)
    if "timezone" not in map(str.lower, options):
        options["timeZone"] = time_zone
    schema: StructType | None = parse_schema(request.schema) if request.schema else None
    return file_source(
        format=request.format,
        paths=request.paths,
        options=options,
        schema=schema,
        streaming=request.streaming,
        path_map=project.path_map,
        now=now,
    )


def _is_stand_in(request: Request, project: Project) -> bool:
    """A Delta path that is mapped to one data file. A folder with no log may be a damaged table."""
    if request.format.lower() != "delta" or len(request.paths) != 1:
        return False
    mapped = project.path_map.mapped(request.paths[0])
    return mapped is not None and Path(mapped).is_file()


def _as_stored(table: Request, project: Project) -> Request:
    """Data files stand for a table with inferred types, and no rescued column."""
    place = project.path_map.locate(table.paths[0])
    here = Path(place)
    if storage_path(f"{place}/_delta_log").kind():
        return replace(table, format="delta")
    if past := [
        key for key, _ in table.options if key.startswith(("start", "read")) or "asof" in key
    ]:
        raise CodeError(f"The option `{past[0]}` needs a Delta table, and {table} is not one.")
    options = {"schemaEvolutionMode": "none"}
    if here.suffix in (".csv", ".json", ".parquet"):  # the path in the code may not show it
        options["format"] = here.suffix[1:]
    return replace(table, format="read_files", options=tuple(options.items()))
