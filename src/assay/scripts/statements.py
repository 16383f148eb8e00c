"""Carries out a statement, and gives what Spark would answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from assay.logical import tree
from assay.logical.build import quote
from assay.scripts import batch_write, ddl, history, show, streams, targets, update_delete
from assay.scripts.history import counts
from assay.scripts.lakehouse import Lakehouse
from assay.scripts.merge import plan
from assay.sql.commands import records
from assay.sql.commands.records import Command, CopyInto, Describe, Edit, Merge, Show, Write


def run_statement(house: Lakehouse, command: Command) -> DataFrame:
    with house.scope.action():
        answer = _ACTIONS[type(command)](house, command)
    return house.session.range(0) if answer is None else answer


def _write(house: Lakehouse, asked: Write) -> None:
    rows = None if asked.rows is None else house.session.catalog.qualified(asked.rows)
    batch_write.write(house, replace(asked, rows=rows))


def _merge(house: Lakehouse, asked: Merge) -> DataFrame:
    done = plan.merge(house, replace(asked, source=house.session.catalog.qualified(asked.source)))
    each = {"updated": done["update"], "deleted": done["delete"], "inserted": done["insert"]}
    every = {"affected": sum(each.values()), **each}
    return counts(house, {f"num_{what}_rows": rows for what, rows in every.items()})


def _edit(house: Lakehouse, asked: Edit) -> DataFrame:
    return counts(house, {"num_affected_rows": update_delete.edit(house, asked)})


def _copy(house: Lakehouse, asked: CopyInto) -> DataFrame:
    """It loads each file once, as a stream does."""
    targets.for_change(house, asked.target)
    write = Write(
        target=asked.target, rows=asked.rows, mode="append", options=asked.options, casting=True
    )
    if write.is_on("force"):
        for node in tree.walk(asked.rows):
            if node.HasField("read"):
                node.read.is_streaming = False
        before = targets.require(house, asked.target).rows()
        batch_write.write(house, write)
        rows = targets.require(house, asked.target).rows() - before
    else:
        paths = [path for node in tree.walk(asked.rows) for path in node.read.data_source.paths]
        rows = streams.catch_up(
            house, streams.Stream(write, f"copy:{paths[0]}", operation="COPY INTO")
        )
    return counts(house, {"num_affected_rows": rows, "num_inserted_rows": rows})


def _describe(house: Lakehouse, asked: Describe) -> DataFrame | None:
    spark, target = house.session, asked.target
    if asked.what == "columns":
        name = ".".join(map(quote, target.name))
        rows = spark.table(name) if name else spark.read.format("delta").load(target.path)
        listed = [
            (f.name, f.dataType.simpleString(), f.metadata.get("comment")) for f in rows.schema
        ]
        return spark.createDataFrame(listed, "col_name string, data_type string, comment string")
    table = targets.require(house, target)
    if asked.what == "properties":
        return spark.createDataFrame(
            sorted(history.properties_of(table).items()), "key string, value string"
        )
    if asked.what == "history":
        return history.history(house, table, asked.limit)
    return history.detail(house, table) if asked.what == "detail" else None


_ACTIONS: dict[type, Callable[[Lakehouse, Any], DataFrame | None]] = {
    Write: _write,
    Merge: _merge,
    Edit: _edit,
    CopyInto: _copy,
    Describe: _describe,
    Show: show.show,
    records.Alter: ddl.alter,
    records.CreateView: ddl.create_view,
    records.Drop: ddl.drop,
    records.DropSchema: ddl.drop_schema,
    records.Restore: history.restore,
}
