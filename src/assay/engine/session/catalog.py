"""`spark.catalog` and USE: how the names in users' plans are completed, and which exist."""

# ruff: noqa: N802, N803, N815 (the names are PySpark's)

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatch
from typing import Any, NamedTuple, Protocol

from pyspark.sql.catalog import CatalogMetadata, Database, Table
from pyspark.sql.types import StructType

from assay.errors import UnsupportedError
from assay.logical.names import parse_name
from assay.logical.tree import Relation
from assay.project.names import Namespace
from assay.project.unmapped import UnmappedError


class Names(Protocol):
    """What the session asks of the catalog behind it."""

    namespace: Namespace

    def names(self) -> Iterable[str]: ...

    def temporary_views(self) -> Iterable[str]: ...

    def add_view(self, name: str, relation: Relation) -> None: ...

    def drop_view(self, name: str) -> bool: ...

    def qualify(self, relation: Relation, used: Namespace, views: Collection[str]) -> Relation: ...

    def resolve(self, relation: Relation) -> Relation: ...

    def schema(self, resolved: Relation) -> StructType: ...


class MissingCallError(UnsupportedError, AttributeError):
    """An AttributeError too, so that `hasattr` works."""


class SessionCatalog:
    def __init__(self, names: Names) -> None:
        self._names = names
        self.used = names.namespace
        """What completes short names, after any USE."""
        self.views: set[str] = set()
        """The pipeline's temporary views. They belong to no schema, so USE does not move them."""
        self.unfinished: list[tuple[Relation, Namespace]] = []
        """Plans that `qualified` failed on. They may hold more names that are not mapped."""

    def qualified(self, relation: Relation) -> Relation:
        """A plan that means the same whatever is used later."""
        if self.used == self._names.namespace:
            return relation
        try:
            return self._names.qualify(relation, self.used, self.views)
        except UnmappedError:
            self.unfinished.append((relation, self.used))
            raise

    def use(self, catalog: str | None, schema: str | None) -> None:
        if catalog and catalog.lower() != self.used.catalog:
            self.used = Namespace(catalog.lower(), "default")
        if schema:
            self.used = Namespace(self.used.catalog, schema.lower())

    def currentCatalog(self) -> str:
        return self.used.catalog

    def currentDatabase(self) -> str:
        return self.used.schema

    def setCurrentCatalog(self, catalogName: str) -> None:
        self.use(parse_name(catalogName)[0], None)

    def setCurrentDatabase(self, dbName: str) -> None:
        self.use(*self._schema(dbName).split("."))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        parts = self._parts(tableName, dbName)
        if len(parts) == 1 and parts[0].lower() in self._views():
            return True
        return self.used.complete(parts) in self._names.names()

    def databaseExists(self, dbName: str) -> bool:
        return self._schema(dbName) in self._schemas()

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        names = {self.used.catalog, *(schema.split(".")[0] for schema in self._schemas())}
        return [CatalogMetadata(name, None) for name in sorted(names) if _matches(name, pattern)]

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [
            Database(name, catalog, None, "")
            for catalog, name in sorted(schema.split(".") for schema in self._schemas())
            if catalog == self.used.catalog and _matches(name, pattern)
        ]

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        catalog, schema = self._schema(dbName or self.used.schema).split(".")
        views = {self._names.namespace.complete([name]) for name in self.views}
        stored = [
            Table(name.split(".")[2], catalog, [schema], None, "MANAGED", False)
            for name in sorted(set(self._names.names()) - views)
            if name.startswith(f"{catalog}.{schema}.")
        ]
        temporary = [Table(name, None, [], None, "TEMPORARY", True) for name in self._views()]
        return [table for table in stored + temporary if _matches(table.name, pattern)]

    def listColumns(self, tableName: str, dbName: str | None = None) -> "list[ColumnInfo]":
        read = Relation()
        read.read.named_table.unparsed_identifier = f"{dbName}.{tableName}" if dbName else tableName
        schema = self._names.schema(self._names.resolve(self.qualified(read)))
        return [
            ColumnInfo(f.name, f.metadata.get("comment"), f.dataType.simpleString(), f.nullable)
            for f in schema
        ]

    def dropTempView(self, viewName: str) -> bool:
        return self._names.drop_view(viewName)

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._names.drop_view(f"global_temp.{viewName}")

    def __getattr__(self, name: str) -> Any:
        if name in ("cacheTable", "uncacheTable", "clearCache", "refreshTable", "refreshByPath"):
            return lambda *args, **kwargs: None  # nothing is cached
        raise MissingCallError(f"`spark.catalog.{name}` is not supported.")

    def _views(self) -> list[str]:
        return sorted({*self.views, *self._names.temporary_views()})

    def _parts(self, table: str, schema: str | None) -> Sequence[str]:
        return (*(parse_name(schema) if schema else ()), *parse_name(table))

    def _schema(self, written: str) -> str:
        return self.used.complete([*parse_name(written), "_"]).removesuffix("._")

    def _schemas(self) -> set[str]:
        names = [*self._names.names(), self._names.namespace.complete(["_"])]
        return {name.rpartition(".")[0] for name in names}


class ColumnInfo(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool


def _matches(name: str, pattern: str | None) -> bool:
    return any(fnmatch(name, choice.strip()) for choice in (pattern or "*").lower().split("|"))
