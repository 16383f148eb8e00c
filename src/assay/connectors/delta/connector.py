"""Delta tables outside the lake, as a source and a sink. delta-rs is slow to import."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pyspark.sql.types import StructType

from assay.connectors.connector import Connector, SinkWrite
from assay.connectors.contract import Request, Source
from assay.connectors.files.connector import FILES
from assay.connectors.files.formats.registry import FORMATS
from assay.connectors.options import known_options
from assay.engine.session.conf import Conf
from assay.errors import CodeError, UnsupportedError
from assay.logical.schemas import spelt_as_in
from assay.project.paths import PathMap
from assay.sql.commands.records import Write
from assay.storage.file_system import storage_path

EXTERNAL_TABLE = "outside table"
"""The format of a read of an entry of the `tables` setting. It is hashed into stored state."""

_SINK_OPTIONS = ("path", "tableName", "mergeSchema", "checkpointLocation")
_WRITE_OPTIONS = {"path", "mergeschema", "overwriteschema", "txnappid", "txnversion"}


class DeltaConnector(Connector):
    formats = ("delta", EXTERNAL_TABLE)
    reads_tables = True

    def open(self, request: Request, path_map: PathMap, zone: str, now: datetime | None) -> Source:
        if _is_data_files(request, path_map):
            return FILES.open(_as_files(request, path_map), path_map, zone, now)
        from assay.connectors.delta.options import delta_source

        return delta_source(request, path_map, zone)

    def sink_formats(self) -> Sequence[str]:
        return ["delta"]

    def sink_options(self, given: Mapping[str, str]) -> dict[str, str]:
        options = known_options(given, _SINK_OPTIONS, "The sink")
        if ("path" in options) == ("tablename" in options):
            raise CodeError("A Delta sink needs one of the options `path` and `tableName`.")
        return {key: value for key, value in options.items() if key in _WRITE_OPTIONS}

    def check_write(self, asked: Write, schema: StructType, conf: Conf, paths: PathMap) -> None:
        """If these were ignored, other rows would be deleted than the code means."""
        overwrites = conf.get("spark.sql.sources.partitionOverwriteMode", "")
        refused = [
            *(f"The option `{key}`" for key in sorted(asked.options.keys() - _WRITE_OPTIONS)),
            *["`insertInto`"] * asked.by_position,
            *["A table property"] * bool(asked.properties),
            *["Overwriting by a condition"] * (asked.replacing is not None),
            *["Overwriting by partition"]
            * (asked.mode == "overwrite" and str(overwrites).lower() == "dynamic"),
        ]
        if refused:
            raise UnsupportedError(
                f"{refused[0]} is not supported in a sink's function.",
                hint="Append to the table, or overwrite it whole.",
            )

    def write(self, write: SinkWrite) -> None:
        from assay.lake.delta.external_writer import Delivery, deliver, is_table

        asked, batch = write.asked, write.batch
        if asked.existing and not is_table(write.folder):
            raise CodeError(f"There is no Delta table {asked.target} in {write.folder}.")
        overwrites = asked.mode == "overwrite" and asked.is_on("overwriteSchema")
        replaces, merges = asked.mode == "replace" or overwrites, asked.is_on("mergeSchema")
        own = (f"assay-{batch.sink}", batch.entry)
        once = own if batch.number is None else _transaction(asked)
        how = Delivery(
            mode="overwrite" if asked.mode == "replace" else asked.mode,
            columns="overwrite" if replaces else "merge" if merges else None,
            partition_by=tuple(spelt_as_in(write.schema, name) for name in asked.partition_by),
            once=once,
            sender=own if once and once[1] == batch.number else None,
        )
        deliver(write.folder, write.arrow(), how)


def _transaction(asked: Write) -> tuple[str, int] | None:
    writer, batch = asked.options.get("txnappid"), asked.options.get("txnversion")
    if writer is None and batch is None:
        return None
    if not writer or not (batch or "").isdecimal():
        raise CodeError("`txnAppId` and `txnVersion`, which is a whole number, go together.")
    return writer, int(batch or 0)


def _is_data_files(request: Request, paths: PathMap) -> bool:
    """A path may be mapped to one data file. A folder with no log may be a damaged table."""
    if request.format == EXTERNAL_TABLE:
        return not storage_path(f"{paths.locate(request.paths[0])}/_delta_log").kind()
    mapped = paths.mapped(request.paths[0]) if len(request.paths) == 1 else None
    return mapped is not None and Path(mapped).is_file()


def _as_files(table: Request, paths: PathMap) -> Request:
    """Data files stand for a table with inferred types, and no rescued column."""
    for key, _ in table.options:
        if key.startswith(("start", "read")) or "asof" in key:
            raise CodeError(f"The option `{key}` needs a Delta table, and {table} is not one.")
    options = {"schemaEvolutionMode": "none"}
    suffix = Path(paths.locate(table.paths[0])).suffix[1:]  # the path in the code may not show it
    if suffix in FORMATS and suffix in FORMATS[suffix].suffixes:
        options["format"] = suffix
    return replace(table, format="read_files", options=tuple(options.items()))
