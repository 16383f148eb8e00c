"""One unit test: give rows, run updates, and look at what came of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.engine.python_values import records_of
from assay.errors import UpdateError, UsageError, nearest
from assay.lake.change_feed import read_files
from assay.lake.journal.journal import Stamp
from assay.lake.quarantine import quarantine_rows, quarantine_schema
from assay.logical import columns
from assay.logical.names import parse_name
from assay.monitoring.events import Outcome, quiet
from assay.pipeline.records import Dataset, Pipeline
from assay.pipeline.resolve.catalog import UnknownTableError
from assay.planner.request import Selection
from assay.planner.workspace import workspace_of
from assay.project.settings import parse_instant
from assay.runner import run
from assay.runner.publish import Update
from assay.runner.sinks.progress import OUTBOX
from assay.sql.types import parse_schema
from assay.testing.subgraph import dataset_named, with_stored
from assay.testing.unit.given_tables import store_rows
from assay.testing.unit.loaded_pipeline import START, LoadedPipeline
from assay.testing.unit.mock_sources import GivenInput
from assay.testing.unit.row_diff import difference
from assay.testing.unit.values import Row, typed_row


class _UpdateWithoutSinks(Update):
    def send_to_sinks(self) -> None:
        """Their rows stay in the outbox, for the test to look at."""


class PipelineTest:
    """It starts with an empty lake. Only one is in use at a time."""

    def __init__(self, loaded: LoadedPipeline) -> None:
        loaded.clear()
        self._loaded, self._namespace = loaded, loaded.project.namespace
        self._sources = loaded.compiler.mock_sources
        self._tables: dict[str, GivenInput] = {}
        self._stored: dict[str, int] = {}
        """How many batches of each given table are in the lake."""
        self._read_tables: set[str] = set()
        self._files: dict[str, bytes] = {}
        self._now = START

    def given(
        self,
        name: str,
        rows: Sequence[Row] | str | bytes,
        *,
        columns: str | None = None,
        replace: bool = False,
    ) -> None:
        """Rows of a table or a source, or the content of a file, for the next update.

        They are added to those given before, unless they `replace` them. `columns` is DDL.
        """
        is_source = "/" in name or name.startswith("kafka:")
        if isinstance(rows, str | bytes):
            if not is_source:
                raise UsageError(f"`{name}` is a table, and takes a list of rows, not text.")
            self._files[name] = rows.encode() if isinstance(rows, str) else rows
            return
        if not all(isinstance(row, Mapping) for row in rows):
            raise UsageError(f"Each row of `{name}` must map column names to values.")
        given_inputs = self._sources.given_inputs if is_source else self._tables
        key = name if is_source else self._namespace.complete(parse_name(name))
        given = given_inputs.setdefault(key, GivenInput())
        given.columns = parse_schema(columns) if columns else given.columns
        given.first = len(given.batches) if replace else given.first
        given.batches.append(list(rows))

    def run(self, *tables: str, now: datetime | str | None = None) -> Outcome:
        """One update of these tables and all that they read, back to what is given.

        With none named, of all that can run. It raises what stops the update.
        """
        loaded = self._loaded
        self._now = self._now if now is None else parse_instant(str(now))
        stamp = Stamp(update=loaded.lake.snapshot.update + 1, command="test", clock=self._now)
        while self._files:
            path = next(iter(self._files))
            self._sources.put_file(path, self._files.pop(path), self._now)
        workspace = workspace_of(
            loaded.project, loaded.compiler, loaded.lake, loaded.engine, self._now
        )
        try:
            loaded.compiler.pipeline = self._pipeline(tables, stamp)
            plan = run.plan_for(workspace, Selection())
        except UnknownTableError as error:
            hint = "If it is an external table, give rows for it."
            raise UsageError(error.message, hint=hint, place=error.place) from None
        self._read_tables.update(*(table.needs for table in plan.tables))
        self._read_tables.update(*(error.needs for error in plan.deferred.values()))
        outcome = run.execute_plan(_UpdateWithoutSinks(workspace, stamp, quiet), Selection(), plan)
        if outcome.stopped:
            raise outcome.stopped[0].error
        if outcome.held:
            raise UpdateError(f"{outcome.held[0].name} is held: {outcome.held[0].cause}")
        return outcome

    def rows(self, name: str) -> list[dict[str, Any]]:
        """Of `t` or `quarantine(t)`, in no order. Of a sink, those that it would have been sent."""
        return self._read(name)[1]

    def expect(self, name: str, rows: Sequence[Row]) -> None:
        """Assert that these are all the rows. Each is compared on the columns that it names."""
        __tracebackhide__ = True
        schema, found = self._read(name)
        expected = [typed_row(row, schema, self._loaded.compiler.zone) for row in rows]
        if differs := difference(expected, found):
            raise AssertionError(f"{name}: {differs}")

    def check_all_read(self) -> None:
        """Input that nothing has read is most likely misspelt, and the test then proves little."""
        sources = self._sources
        shorten, datasets = self._namespace.shorten, self._loaded.pipeline.datasets
        tables = map(shorten, self._tables.keys() - self._read_tables - datasets.keys())
        if unread := sorted({*sources.given_inputs, *sources.files, *tables} - sources.used):
            raise UsageError(
                f"The test gives {unread[0]}, which none of the tables that it ran reads.",
                hint=nearest(unread[0], {*sources.asked, *map(shorten, datasets)} - {*unread}),
            )

    def _pipeline(self, tables: Sequence[str], stamp: Stamp) -> Pipeline:
        loaded = self._loaded
        targets = [dataset_named(table, loaded.pipeline, self._namespace)[0] for table in tables]
        if both := [name for name in targets if name in self._tables]:
            raise UsageError(f"`{self._namespace.shorten(both[0])}` is given, so it cannot be run.")
        given = {name: self._store(name, rows, stamp) for name, rows in self._tables.items()}
        whole = with_stored(loaded.pipeline, targets)
        whole = replace(whole, datasets={**whole.datasets, **given})
        loaded.use(whole, self._now)
        if not targets:
            return whole
        narrowed = loaded.compiler.narrowed(targets)
        return loaded.with_audits(narrowed, whole, given.keys())

    def _store(self, name: str, given: GivenInput, stamp: Stamp) -> Dataset:
        """Returns a table without a query, which replaces the declared one."""
        loaded, done = self._loaded, self._stored.get(name, 0)
        if done < len(given.batches):
            schema = given.with_first_types(given.columns or loaded.schema_of(name, given.rows))
            if not schema:
                short = self._namespace.shorten(name)
                raise UsageError(f"The columns of `{short}` are not known.", hint="Give `columns`.")
            rows = [row for batch in given.batches[max(done, given.first) :] for row in batch]
            zone = loaded.compiler.zone
            store_rows(loaded.lake, stamp, name, schema, rows, zone, replace=given.first >= done)
            self._stored[name] = len(given.batches)
        schema = loaded.lake.snapshot.tables[name].visible_schema()
        return Dataset(name, "streaming table", None, schema=schema)

    def _read(self, written: str) -> tuple[StructType, list[dict[str, Any]]]:
        loaded = self._loaded
        self.check_all_read()
        name, rejected = dataset_named(written, loaded.pipeline, self._namespace)
        tables = loaded.lake.snapshot.tables
        if name not in tables or name in self._tables:
            raise UsageError(f"The test has not run `{self._namespace.shorten(name)}`.")
        table, schema = tables[name], tables[name].visible_schema()
        if rejected:
            part, schema = columns.QUARANTINE, quarantine_schema(schema)
            rows = quarantine_rows(loaded.lake.store, table, tables.values())
        else:
            part = OUTBOX if loaded.pipeline.datasets[name].sink else columns.ROWS
            rows = read_files(loaded.lake.store, table.files_of(part), schema.toNullable())
        found = loaded.engine.collect(rows) if table.rows(part) else pa.table({})
        return schema, records_of(found)
