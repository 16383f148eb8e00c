"""Carries out `df.write` in a sink's function: to a Delta table, to files or to Kafka."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from assay.connectors.files import sink
from assay.connectors.kafka import sink as kafka
from assay.engine.engine import Engine
from assay.errors import CodeError, UnsupportedError
from assay.logical.scans import is_streaming
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Relation
from assay.pipeline.api.sinks import mapped_folder
from assay.pipeline.records import Sink
from assay.planner.workspace import Workspace
from assay.runner.sinks.targets import require_outside
from assay.sql.commands.records import Write

_DELTA_OPTIONS = {"path", "mergeschema", "overwriteschema", "txnappid", "txnversion"}


class Batch(NamedTuple):
    sink: str
    """The id of the sink's table."""
    entry: int
    number: int


def write(workspace: Workspace, batch: Batch, asked: Write) -> None:
    engine, session = workspace.planning.engine, workspace.compiler.session
    written = asked.rows or Relation()
    if is_streaming(workspace.compiler.catalog.resolve(session.catalog.qualified(written))):
        raise CodeError("These rows are a stream.", hint="Write the batch that the function gets.")
    rows = session.bound(written)
    schema = engine.schema(rows)
    if asked.format == "kafka":
        sink, paths = Sink("kafka", "", asked.options), workspace.project.path_map
        kafka.check(sink, schema, paths)
        kafka.produce(sink, read_out(engine, rows, schema), paths)
    elif asked.format == "delta":
        _to_delta(workspace, rows, schema, asked, batch)
    else:
        _to_files(workspace, rows, asked)


def read_out(engine: Engine, rows: Relation, schema: StructType) -> pa.RecordBatchReader:
    types = to_arrow_schema(schema.toNullable(), timezone="UTC")

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in engine.stream(rows).batches:
            yield batch.rename_columns(types.names).cast(types)

    return pa.RecordBatchReader.from_batches(types, batches())


def _to_delta(
    workspace: Workspace, rows: Relation, schema: StructType, asked: Write, batch: Batch
) -> None:
    from assay.lake.delta.external_writer import (
        Delivery,
        deliver,
        is_table,  # delta-rs is slow to import
    )

    _check_delta(asked, workspace)
    folder = _folder(workspace, asked)
    if asked.existing and not is_table(folder):
        raise CodeError(f"There is no Delta table {asked.target} in {folder}.")
    anew = asked.mode == "replace" or (asked.mode == "overwrite" and asked.is_on("overwriteSchema"))
    once = _transaction(asked)
    how = Delivery(
        mode="overwrite" if asked.mode == "replace" else asked.mode,
        columns="overwrite" if anew else "merge" if asked.is_on("mergeSchema") else None,
        partition_by=tuple(spelt_as_in(schema, name) for name in asked.partition_by),
        once=once,
        sender=(f"assay-{batch.sink}", batch.entry) if once and once[1] == batch.number else None,
    )
    deliver(folder, read_out(workspace.planning.engine, rows, schema), how)


def _check_delta(asked: Write, workspace: Workspace) -> None:
    """Passed over, these would take out other rows than the code means to."""
    overwrites = workspace.compiler.session.conf.get("spark.sql.sources.partitionOverwriteMode", "")
    refused = [
        *(f"The option `{key}`" for key in sorted(asked.options.keys() - _DELTA_OPTIONS)),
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


def _transaction(asked: Write) -> tuple[str, int] | None:
    writer, batch = asked.options.get("txnappid"), asked.options.get("txnversion")
    if writer is None and batch is None:
        return None
    if not writer or not (batch or "").isdecimal():
        raise CodeError("`txnAppId` and `txnVersion`, which is a whole number, go together.")
    return writer, int(batch or 0)


def _to_files(workspace: Workspace, rows: Relation, asked: Write) -> None:
    sink.save_files(workspace.planning.engine, rows, folder_for_files(workspace, asked), asked)


def folder_for_files(workspace: Workspace, asked: Write) -> Path:
    sink.check_files(asked, workspace.compiler.session.conf)
    folder = sink.local_folder(_folder(workspace, asked))
    if (folder / "_delta_log").exists():
        raise CodeError(f"{asked.target.path} is a Delta table.", hint='Use format("delta").')
    return folder


def _folder(workspace: Workspace, asked: Write) -> str:
    target, names = asked.target, workspace.compiler.session.catalog.used
    if not target.path and not target.name:
        raise CodeError("The write has neither a table's name nor a path.")
    name = "" if target.path else names.complete(target.name)
    if name in workspace.compiler.pipeline.datasets:
        raise CodeError(f"{target} is a table of this pipeline, and cannot be a sink.")
    folder = mapped_folder(workspace.project, target.path, name)
    require_outside(folder, workspace)
    return folder
