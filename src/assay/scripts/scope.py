"""What a script's queries see: the tables as they are now, and the files as they are now."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from threading import RLock

from pyspark.sql.types import StructType

from assay.connectors.contract import Request
from assay.engine.engine import Engine
from assay.errors import UpdateError
from assay.lake.lake import Lake
from assay.lake.state import TableState
from assay.logical.scans import Scan, is_streaming, scans_in
from assay.logical.tree import Relation
from assay.pipeline import script_tables
from assay.pipeline.resolve.binder import SessionBinder, lake_rows, past_scan, source_rows
from assay.pipeline.resolve.catalog import Catalog
from assay.pipeline.resolve.source_reads import OpenRead, OpenReads
from assay.project.project import Project
from assay.scripts.errors import AnalysisError, as_spark_would

Opener = Callable[[Request], OpenRead]


class ScriptScope(SessionBinder):
    def __init__(
        self, project: Project, engine: Engine, lake: Lake, clock: Callable[[], datetime]
    ) -> None:
        self._project, self._engine, self._lake = project, engine, lake
        self._reads: dict[Request, OpenRead] = {}
        self._checked: set[Request] = set()
        self._opener: Opener = self._current
        self._opened = 0
        self.turn = RLock()
        """Scripts load their tables in threads."""
        super().__init__(Catalog(project, engine, self), self.rows_of, clock)

    @contextmanager
    def action(self) -> Iterator[None]:
        """All that is resolved within sees one state of the lake and of the files."""
        with self.turn, as_spark_would():
            self._lake.refresh()
            self._checked.clear()
            yield

    @contextmanager
    def opening_with(self, opener: Opener) -> Iterator[None]:
        """A stream's sources go on from its checkpoint."""
        self._opener = opener
        try:
            yield
        finally:
            self._opener = self._current

    def for_analysis(self, relation: Relation) -> Relation:
        with self.action():
            self._engine.schema(bound := super().for_analysis(relation))
            return bound

    def for_execution(self, relation: Relation) -> Relation:
        with self.action():
            return super().for_execution(relation)

    def batch(self, relation: Relation) -> Relation:
        """Resolves the rows of a write."""
        plan = self.catalog.resolve(relation)
        if is_streaming(plan):
            raise AnalysisError("These rows are a stream.", hint="Write them with `writeStream`.")
        return plan

    def reads_in(self, plan: Relation) -> dict[str, OpenRead]:
        keys = {scan.name for scan in scans_in(plan) if scan.kind == "source"}
        return {read.key: read for read in self._reads.values() if read.key in keys}

    @property
    def tables(self) -> Mapping[str, TableState]:
        return self._lake.snapshot.tables

    def names(self) -> Iterable[str]:
        return [t.name for t in self.tables.values() if not script_tables.is_nameless(t)]

    def table(self, name: str) -> StructType | None:
        return self.tables[name].visible_schema() if name in self.tables else None

    def view(self, name: str) -> Relation | None:
        return None

    def source(self, request: Request) -> Scan:
        read = self._opener(request)
        if read.held and not request.streaming:
            # A script goes on to use what it has read, so a part of it will not do.
            raise UpdateError(f"{read.held[0].name} cannot be read. {read.held[0].cause}")
        return Scan("source", read.key, read.schema.json(), request.streaming)

    def past(self, name: str, version: str | None, timestamp: str | None) -> Scan:
        return past_scan(self._lake, name, version, timestamp)

    def rows_of(self, scan: Scan) -> Relation:
        if scan.kind == "source":
            return source_rows(scan, self.reads_in(scan.relation())[scan.name], self._engine)
        return lake_rows(scan, self._lake, self.tables, self._project.namespace)

    def _current(self, request: Request) -> OpenRead:
        """Columns are inferred again only if the files have changed."""
        read = self._reads.get(request)
        if read is None or (request not in self._checked and read.is_outdated()):
            self._opened += 1
            # A key of its own, so that its records are never taken for those of an earlier write.
            flow = f"read {self._lake.snapshot.number} {self._opened}"
            read = self.new_reads().open("", flow, request, None)
            read.widen(read.schema)
            self._reads[request] = read
        self._checked.add(request)
        return read

    def new_reads(self) -> OpenReads:
        return OpenReads(self._project, self._engine, self._lake.store, self._clock())
