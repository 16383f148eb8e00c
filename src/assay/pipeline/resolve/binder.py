"""Binds a resolved plan's scans to rows, for queries that are not counted in the ledger."""

from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from typing import Any

from assay.connectors.worker_read import Arrival, ReadTask, read_tasks, rows_of
from assay.engine.engine import Engine
from assay.lake.change_feed import read_files
from assay.lake.journal.ledger import VIEWS
from assay.lake.lake import Lake
from assay.lake.quarantine import quarantine_rows
from assay.lake.state import TableState
from assay.lake.time_travel import table_as_of
from assay.logical import build
from assay.logical.clock import set_clock
from assay.logical.scans import Scan, bind, without_rows
from assay.logical.tree import Relation
from assay.pipeline.resolve.catalog import Catalog
from assay.pipeline.resolve.source_reads import OpenRead
from assay.project.names import Namespace


def lake_rows(
    scan: Scan, lake: Lake, tables: Mapping[str, TableState], namespace: Namespace
) -> Relation:
    """All the rows of a scan that is not a source. A table that is not built yet has none."""
    if scan.kind == "journal":
        return VIEWS[scan.name].rows(lake.journal.entries(up_to=lake.snapshot.number), namespace)
    if scan.kind == "past":
        name, _, version = scan.name.rpartition("@")
        past = table_as_of(lake, name, version, None)
        return read_files(lake.store, past.files_of(), scan.schema)
    if scan.name not in tables:
        return build.empty(scan.schema)
    if scan.kind == "quarantine":
        return quarantine_rows(lake.store, tables[scan.name], tables.values())
    return read_files(lake.store, tables[scan.name].files_of(), scan.schema)


def past_scan(lake: Lake, name: str, version: str | None, timestamp: str | None) -> Scan:
    table = table_as_of(lake, name, version, timestamp)
    return Scan("past", f"{name}@{table.version}", table.definition.columns)


def source_rows(scan: Scan, read: OpenRead, engine: Engine) -> Relation:
    """What a source holds now, read without landing it."""
    splits = read.source.discover({}).splits
    unlanded = [[Arrival(1, 0, datetime.now(timezone.utc))]] * len(splits)
    whole = ReadTask(read.source, splits, unlanded, read.schema, scan.schema, None, "")
    return rows_of(engine, read_tasks(whole, engine), scan.schema)


class SessionBinder:
    """Serves the calls of users' code that reach the engine, such as `df.columns` or `collect`."""

    def __init__(
        self,
        catalog: Catalog,
        rows: Callable[[Scan], Relation],
        clock: Callable[[], datetime],
    ) -> None:
        self.catalog = catalog
        self._rows = rows
        self._clock = clock

    def for_analysis(self, relation: Relation) -> Relation:
        return without_rows(self.catalog.resolve(relation))

    def for_execution(self, relation: Relation) -> Relation:
        resolved = self.catalog.resolve(relation)
        self.catalog.schema(resolved)  # reports a mistake in the query
        return set_clock(bind(resolved, self._rows), self._clock(), set(), landing=False)

    def add_view(self, name: str, relation: Relation) -> None:
        self.catalog.add_view(name, relation)

    def add_function(self, registration: Any) -> None:
        self.catalog.functions.add(registration.function_name.lower())
        self.catalog.python.register(registration)
