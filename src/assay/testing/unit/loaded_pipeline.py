"""A pipeline that is loaded once, and serves one test after another."""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql.types import StructField, StructType

from assay.connectors.contract import NoInputError, Request
from assay.engine.engine import Engine
from assay.engine.start import open_engine
from assay.errors import UnknownColumnError, UsageError
from assay.lake.scratch import SCRATCH_SETTINGS, ScratchLake
from assay.logical.scans import Scan
from assay.pipeline.load.loader import load_pipeline
from assay.pipeline.records import Audit, Dataset, Pipeline, Sink
from assay.pipeline.resolve.catalog import UnknownTableError
from assay.planner.compiler import NotYetError
from assay.project.project import Project
from assay.testing.subgraph import SubgraphCompiler
from assay.testing.unit.mock_sources import GivenInput, IsolatedProject, MockSources
from assay.testing.unit.values import Row, inferred, names_in

START = datetime(2026, 1, 1, tzinfo=timezone.utc)
"""A test's clock, until it sets one."""

_MISSING = re.compile(r"no column `(?:[^`]*\.)?([^`]+)`")


class IsolatedCompiler(SubgraphCompiler):
    """Its queries read mock sources, and never a real source."""

    mock_sources: MockSources
    sample: GivenInput | None = None
    """While it is set, only columns are wanted, and every source is taken to hold such rows."""

    @property
    def zone(self) -> str:
        return self.session.conf.get("spark.sql.session.timeZone") or "UTC"

    def source(self, request: Request) -> Scan:
        if self.sample is not None:
            schema = self.mock_sources.schema_of(request, self.sample)
            empty = self.mock_sources.in_folder("/given/none", schema, streaming=request.streaming)
            return super().source(empty)
        return super().source(self.mock_sources.request_for(request, self.now, self.zone))


@dataclass
class LoadedPipeline:
    project: IsolatedProject
    engine: Engine
    lake: ScratchLake
    compiler: IsolatedCompiler
    pipeline: Pipeline
    _schemas: dict[tuple[str, str], StructType] = field(default_factory=dict)
    _audits: dict[object, dict[Audit, set[str]]] = field(default_factory=dict)

    def clear(self) -> None:
        self.lake.start_again()
        self.compiler.mock_sources.clear()

    def use(self, pipeline: Pipeline, now: datetime) -> None:
        self.compiler.pipeline = pipeline
        self.compiler.start_again(now)

    def schema_of(self, name: str, rows: Sequence[Row]) -> StructType:
        """The columns that the code would give a table, if its sources held such rows."""
        seen = StructType([StructField(one, inferred(rows, one)) for one in names_in(rows)])
        if name not in self.pipeline.datasets:
            return seen
        if declared := self.pipeline.datasets[name].schema:
            return declared
        if (key := (name, seen.json())) not in self._schemas:
            self._schemas[key] = self._by_code(name, rows) or seen
        return self._schemas[key]

    def with_audits(self, narrowed: Pipeline, whole: Pipeline, given: Set[str]) -> Pipeline:
        """Those that read a table which the test computes, and none that it leaves out."""
        key = frozenset(narrowed.datasets), frozenset(narrowed.datasets.keys() - given)
        if key not in self._audits:
            views = {name: one for name, one in whole.datasets.items() if not one.stored}
            self.compiler.pipeline = replace(narrowed, datasets={**views, **narrowed.datasets})
            self.compiler.tables = {}  # what earlier updates have built is not up to date
            found = {audit: self._views_of(audit, key[1]) for audit in whole.audits}
            self._audits[key] = {audit: read for audit, read in found.items() if read is not None}
            self.compiler.tables = self.lake.snapshot.tables
        audits = self._audits[key]
        views = {name: whole.datasets[name] for read in audits.values() for name in read}
        return Pipeline({**views, **narrowed.datasets}, whole.code, tuple(audits))

    def _views_of(self, audit: Audit, computed: Set[str]) -> set[str] | None:
        """None if the audit does not apply."""
        self.compiler.views = set()
        try:
            needs = self.compiler.audit(audit)[1]
        except NotYetError as error:
            needs = error.needs
        except (UnknownTableError, NoInputError):
            return None
        return self.compiler.views if needs & computed else None

    def _by_code(self, name: str, rows: Sequence[Row]) -> StructType | None:
        """Sources are taken to have, as text, whatever other columns the queries ask for."""
        asked: dict[str, None] = {}
        try:
            while True:
                self.use(self.pipeline, START)
                self.compiler.tables = {}
                self.compiler.sample = GivenInput(batches=[[asked, *rows]])
                try:
                    return self._compiled_schema(name)
                except UnknownColumnError as error:
                    missing = _MISSING.search(error.message)
                    if missing is None or missing[1] in asked:
                        return None
                    asked[missing[1]] = None
        except UsageError:  # the code that a test replaces need not work here
            return None
        finally:
            self.compiler.sample = None

    def _compiled_schema(self, name: str) -> StructType:
        if (view := self.compiler.view(name)) is not None:
            return self.compiler.catalog.schema(view)
        return self.compiler.compile(name).schema


@contextmanager
def load_for_tests(project: Project) -> Iterator[LoadedPipeline]:
    """Each has a session of its own on the process's one engine."""
    project = project.with_settings(**SCRATCH_SETTINGS)
    with (
        TemporaryDirectory(prefix="assay-test-") as scratch,
        closing(open_engine(project)) as engine,
    ):
        folder = Path(scratch)
        settings = project.with_settings(storage=str(folder / "lake")).settings
        isolated = IsolatedProject(project.root, settings, project.platform, folder / "files")
        lake = ScratchLake(folder / "lake")
        compiler = IsolatedCompiler(isolated, engine, lake, START)
        compiler.mock_sources, compiler.views = MockSources(isolated), set()
        with load_pipeline(isolated, compiler.session) as pipeline:
            datasets = {name: _disconnected(dataset) for name, dataset in pipeline.datasets.items()}
            yield LoadedPipeline(
                isolated, engine, lake, compiler, replace(pipeline, datasets=datasets)
            )


def _disconnected(dataset: Dataset) -> Dataset:
    """A sink's rows are staged as usual, but it has nowhere to send them."""
    return replace(dataset, sink=dataset.sink and Sink("function", dataset.name))
