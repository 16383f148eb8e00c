"""Saves rows as plain files, for a sink or a script. The journal does not know them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from pyspark.sql.types import StringType

from assay.connectors.files.formats.file_format import FileWrite
from assay.connectors.files.formats.registry import FORMATS
from assay.engine.engine import Engine
from assay.engine.session.conf import Conf
from assay.errors import CodeError, UnsupportedError
from assay.logical import build
from assay.logical.build import call, column, literal
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Expression, Relation
from assay.sql.commands.records import Write

# Code passes these to any writer, and Spark ignores those that the format has no use for.
_ANYWHERE = {"path", "header", "inferschema", "multiline", "mergeschema", "overwriteschema"}


def writable_formats() -> list[str]:
    return [name for name, each in FORMATS.items() if each.write_options is not None]


def check_files(asked: Write, conf: Conf) -> None:
    known = FORMATS[asked.format].write_options if asked.format in FORMATS else None
    if known is None or asked.target.name or asked.rows is None:
        raise UnsupportedError(
            f"Writing {'a table as ' * bool(asked.target.name)}`{asked.format}` is not supported.",
            hint=f"Tables are Delta tables. Files can be saved as {', '.join(writable_formats())}.",
        )
    if unknown := sorted(asked.options.keys() - _ANYWHERE - known):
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
        FORMATS[asked.format].write(FileWrite(engine, rows, Path(scratch), asked, parts))
        # Not Spark's `_SUCCESS`, which would become an empty file of rows.
        for file in [file for file in Path(scratch).rglob("[!_.]*") if file.is_file()]:
            within = folder / file.parent.relative_to(scratch)
            within.mkdir(parents=True, exist_ok=True)
            ending = asked.format + ".gz" * (file.suffix == ".gz")
            saved.append(within / f"part-{batch and batch + '-'}{uuid4()}.{ending}")
            shutil.move(file, saved[-1])
    for file in replaced:
        file.unlink()
    return saved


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
