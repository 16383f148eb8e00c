"""Answers SHOW and LIST."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from typing import Any

from pyspark.sql import DataFrame

from assay.databricks.dbutils import Files
from assay.logical.build import quote
from assay.pipeline import script_tables
from assay.project.paths import plain_path
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Show

Rows = Iterable[tuple[Any, ...]]


def show(house: Lakehouse, asked: Show) -> DataFrame:
    rows, columns = _LISTS[asked.what]
    return house.session.createDataFrame(list(rows(house, asked)), columns)


def _catalogs(house: Lakehouse, asked: Show) -> Rows:
    return [(catalog.name,) for catalog in house.session.catalog.listCatalogs(asked.like)]


def _schemas(house: Lakehouse, asked: Show) -> Rows:
    catalog = house.session.catalog
    before = catalog.used
    catalog.use("".join(asked.within), None)
    names = [(schema.name,) for schema in catalog.listDatabases(asked.like)]
    catalog.used = before
    return names


def _tables(house: Lakehouse, asked: Show) -> Rows:
    tables = house.session.catalog.listTables(_within(asked) or None, asked.like)
    return [("".join(table.namespace or ()), table.name, table.isTemporary) for table in tables]


def _views(house: Lakehouse, asked: Show) -> Rows:
    for schema, name, temporary in _tables(house, asked):
        stored = house.tables.get(house.session.catalog.used.complete([*asked.within, name]))
        if temporary or (stored and script_tables.view_in(stored)):
            yield schema, name, temporary


def _columns(house: Lakehouse, asked: Show) -> Rows:
    return [(column.name,) for column in house.session.catalog.listColumns(_within(asked))]


def _volumes(house: Lakehouse, asked: Show) -> Rows:
    """A volume is there if a path in it is mapped."""
    catalog, schema, _ = house.session.catalog.used.complete([*asked.within, "_"]).split(".")
    start = f"/volumes/{catalog}/{schema}/"
    paths = [plain_path(prefix).lower() for prefix in house.project.settings.paths]
    names = {path.removeprefix(start).split("/")[0] for path in paths if path.startswith(start)}
    return [(schema, name) for name in sorted(names) if name and fnmatch(name, asked.like or "*")]


def _files(house: Lakehouse, asked: Show) -> Rows:
    return map(tuple, Files(house.project.path_map).ls(asked.within[0]))


def _within(asked: Show) -> str:
    return ".".join(map(quote, asked.within))


_LISTS: dict[str, tuple[Callable[[Lakehouse, Show], Rows], str]] = {
    "catalogs": (_catalogs, "catalog string"),
    "schemas": (_schemas, "namespace string"),
    "tables": (_tables, "namespace string, tableName string, isTemporary boolean"),
    "views": (_views, "namespace string, viewName string, isTemporary boolean"),
    "columns": (_columns, "col_name string"),
    "volumes": (_volumes, "database string, volume_name string"),
    "files": (_files, "path string, name string, size long, modification_time long"),
}
