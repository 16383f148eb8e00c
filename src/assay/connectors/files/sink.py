"""Saves rows as plain files, for a sink or a script. The journal does not know them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pyarrow.parquet as pq
from pyspark.sql.types import StringType

from assay.connectors.files import line_writer
from assay.engine.engine import Engine
from assay.engine.session.conf import Conf
from assay.errors import CodeError, UnsupportedError
from assay.lake.parquet.calendar_flag import name_calendar, needs_calendar
from assay.lake.parquet.partitions import bucket, by_partition
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Expression, Relation
from assay.sql.commands.records import Write

_BUCKET = columns.PREFIX + "bucket"
_OPTIONS = {"parquet": {"compression"}, **line_writer.OPTIONS}
# Code passes these to any writer, and Spark ignores those that the format has no use for.
_ANYWHERE = {"path", "header", "inferschema", "multiline", "mergeschema", "overwriteschema"}


def check_files(asked: Write, conf: Conf) -> None:
    if asked.format not in _OPTIONS or asked.target.name or asked.rows is None:
        raise UnsupportedError(
            f"Writing {'a table as ' * bool(asked.target.name)}`{asked.format}` is not supported.",
            hint="Tables are Delta tables. Files can be saved as Parquet, CSV or JSON.",
        )
    if unknown := sorted(asked.options.keys() - _ANYWHERE - _OPTIONS[asked.format]):
        raise UnsupportedError(f"`{unknown[0]}` is not supported in writing {asked.format} files.")
    overwrites = conf.get("spark.sql.sources.partitionOverwriteMode", None) or ""
    if overwrites.lower() == "dynamic" and asked.partition_by and asked.mode == "overwrite":
        raise UnsupportedError("Only a Delta table can be overwritten by partition.")


def local_folder(place: str) -> Path:
    if "://" in place:
        raise UnsupportedError(f"Files can be saved only to a folder, and {place} is a URL.")
    return Path(place)


def save_files(
    engine: Engine, rows: Relation, folder: Path, asked: Write, batch: str = ""
) -> list[Path]:
    """The files of a `batch` take the place of those that an earlier try at it has left."""
    if folder.exists() and asked.mode in ("error", "ignore"):
        if asked.mode == "ignore":
            return []
        raise CodeError(f"The path {asked.target.path} already exists.")
    replaced = _earlier_output(folder, asked) if asked.mode == "overwrite" else []
    replaced += folder.rglob(f"part-{batch}-*") if batch else []
    saved = []
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The rows may come from the very files that they replace.
    with TemporaryDirectory(dir=folder.parent, prefix=".assay-") as scratch:
        parts = _partitions(engine, rows, asked)
        if asked.format == "parquet":
            _write_parquet(engine, build.with_columns(rows, parts), Path(scratch), list(parts))
        else:
            line_writer.write_lines(engine, rows, Path(scratch), asked, parts)
        # Not Spark's `_SUCCESS`, which would become an empty file of rows.
        for file in [file for file in Path(scratch).rglob("[!_.]*") if file.is_file()]:
            if asked.format == "parquet" and needs_calendar(pq.read_metadata(file)):
                name_calendar(file)
            within = folder / file.parent.relative_to(scratch)
            within.mkdir(parents=True, exist_ok=True)
            ending = asked.format + ".gz" * (file.suffix == ".gz")
            saved.append(within / f"part-{batch and batch + '-'}{uuid4()}.{ending}")
            shutil.move(file, saved[-1])
    for file in replaced:
        file.unlink()
    return saved


def _write_parquet(engine: Engine, rows: Relation, folder: Path, parts: list[str]) -> None:
    if not (parts and engine.embedded):
        engine.write(rows, f"{folder.as_uri()}/", parts)
        return
    if len(parts) == len(engine.schema(rows)):
        raise CodeError("Files cannot be partitioned by all of their columns.")
    label = {_BUCKET: build.cast(bucket(build.hashed([*map(column, parts)])), StringType())}
    with TemporaryDirectory(dir=folder) as buckets:
        engine.write(build.with_columns(rows, label), f"{Path(buckets).as_uri()}/", [_BUCKET])
        for path in Path(buckets).rglob("*.parquet"):
            with pq.ParquetFile(path) as file:
                for some in by_partition(file, parts):
                    within = line_writer.partition_folder(
                        folder, {n: some[n][0].as_py() for n in parts}
                    )
                    within.mkdir(parents=True, exist_ok=True)
                    pq.write_table(some.drop_columns(parts), within / f"{uuid4()}.parquet")


def _earlier_output(folder: Path, asked: Write) -> list[Path]:
    """Spark would empty any folder. A wrong mapping must not cost the user their input."""
    files = [file for file in folder.rglob("*") if file.is_file()] + [folder] * folder.is_file()
    for file in files:
        if "_delta_log" in file.parts or not file.name.startswith(("part-", "_", ".")):
            raise UnsupportedError(
                f"Overwriting {asked.target.path} would delete {file}, which Spark did not write.",
                hint="Map the path to a folder of its own.",
            )
    return files


def _partitions(engine: Engine, rows: Relation, asked: Write) -> dict[str, Expression]:
    schema = engine.schema(rows)
    return {
        name: call(
            "coalesce",
            call("nullif", build.cast(column(name), StringType()), literal("")),
            literal("__HIVE_DEFAULT_PARTITION__"),
        )
        for name in (spelt_as_in(schema, written) for written in asked.partition_by)
    }
