"""One write, as the update of a dataset that is declared on the spot."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from assay.engine.session.user_session import caller
from assay.execution.context import Work
from assay.execution.removal import clear
from assay.execution.type_widening import widen
from assay.execution.violations import RuleError
from assay.flows import classify
from assay.flows.context import Standing, Surroundings
from assay.flows.flow_update import FlowUpdate
from assay.lake.change_feed import Feed
from assay.lake.journal.journal import Mode
from assay.lake.state import DataFile, FlowState, TableState, rows_in
from assay.lake.transaction import Draft, Logged
from assay.logical import columns, functions, tree
from assay.logical.clock import set_clock_in
from assay.logical.scans import Leaf
from assay.logical.tree import Expression, Relation
from assay.pipeline import table_schema
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.expectations import lower_rules
from assay.pipeline.records import Dataset, Flow, Rule
from assay.pipeline.source_reads import OpenRead
from assay.planner import tables
from assay.scripts import schemas
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import CONSTRAINT

BATCHES = "batch writes"
"""The flow that stands for all of a table's batch writes. It keeps only what they have read."""
REPLACED = "replaceWhere"
"""The rule that the rows of an overwrite lie within what it replaces."""
_SHARED = (columns.ROWS, columns.removed_from(columns.ROWS), columns.QUARANTINE)


class _Published(Surroundings):
    """A query that reads the table it writes sees that table as it was, columns and all."""

    def feed(
        self, leaf: Leaf, owner: str, state: FlowState | None, tables: Mapping[str, TableState]
    ) -> Feed:
        seen = tables if leaf.kind == "source" else self.lake.snapshot.tables
        return super().feed(leaf, owner, state, seen)


class _Addition(FlowUpdate):
    def _clear(self) -> None:
        """A batch has no earlier rows of its own."""


def batch_flow(house: Lakehouse, plan: Relation) -> CompiledFlow:
    return flow_of(house, BATCHES, plan, house.scope.reads_in(plan), None)


def flow_of(
    house: Lakehouse,
    name: str,
    plan: Relation,
    reads: Mapping[str, OpenRead],
    state: FlowState | None,
) -> CompiledFlow:
    return classify.classify(Flow(name, lambda: plan, caller()), plan, reads, state, house.catalog)


def constraints_of(table: TableState) -> list[Rule]:
    return [
        Rule(key.removeprefix(CONSTRAINT), condition, "fail", caller())
        for key, condition in table.definition.properties.items()
        if key.startswith(CONSTRAINT)
    ]


@contextmanager
def working(
    house: Lakehouse,
    draft: Draft,
    table: TableState,
    flow: CompiledFlow,
    mode: Mode,
    rules: Sequence[Rule] = (),
) -> Iterator[Work]:
    """`table` has the definition that the write leaves. The account is closed at the end."""
    stored = draft.tables.get(table.name)
    dataset = Dataset(
        table.name,
        "streaming table",
        caller(),
        rules=(*constraints_of(table), *rules),
        schema=schemas.declared_for(table),
        partition_by=table.definition.partition_by,
    )
    needs = frozenset(leaf.name for leaf in flow.inputs if leaf.kind == "table") - {table.name}
    bare = tables.assemble(dataset, (), needs, Standing(None, False, False), house.catalog)
    conf = sorted(house.engine.conf.items())
    compiled = tables.with_code(replace(bare, flows=(flow,)), house.catalog, conf)
    # Erasure may clean a table by origin only if no row holds values of other rows.
    mixes = needs and (mode == "incremental" or not _is_row_by_row(flow))
    kind = "materialized view" if mixes and not table.private else table.kind
    draft.put(table.but(landing=table.landing and not needs, kind=kind))
    work = Work(house.engine, draft, compiled, house.catalog.functions)
    if stored and mode != "full":
        widen(work, stored, *_SHARED)
    try:
        yield work
    except RuleError as error:
        error.hint = f"Nothing of this write is in `{house.project.namespace.shorten(table.name)}`."
        if f"`{REPLACED}`" in error.message:
            raise AnalysisError(error.message, hint=error.hint) from error
        raise
    gained = work.table.rows() - (stored.rows() if stored else 0)
    if work.tally.read or work.tally.removed or work.tally.rows_in:
        draft.accounts.append(work.tally.account(table.name, mode, compiled.checks, gained))
    house.outcome.notes += work.notes


def _is_row_by_row(flow: CompiledFlow) -> bool:
    return len(flow.inputs) == 1 and not any(map(functions.sees_other_rows, tree.walk(flow.plan)))


def run_batch(house: Lakehouse, work: Work) -> None:
    """Add the rows of the work's query."""
    flow = work.compiled.flows[0]
    table_schema.check_output(flow.schema)
    earlier = work.table.flows
    work.draft.put(work.table.but(flows={k: v for k, v in earlier.items() if k != BATCHES}))
    standing = Standing(None, False, False)
    _Addition(work, flow, standing, surroundings(house, work)).run()
    work.draft.put(work.table.but(flows=earlier))
    close_batch(work)


def close_batch(work: Work) -> None:
    """Only which tables it has read is kept, as no batch runs twice."""
    flow = work.compiled.flows[0]
    kept = tuple(columns.kept_from(key) for key in flow.reads)
    for part in kept:
        clear(work, part)
    table = work.table
    read = {f"table:{name}": work.draft.number for name in work.compiled.needs}
    positions = {**table.flows.get(BATCHES, FlowState()).positions, **read}
    work.draft.put(
        table.but(
            parts={name: part for name, part in table.parts.items() if not name.startswith(kept)},
            flows={**table.flows, BATCHES: FlowState(code=flow.code, positions=positions)}
            if positions
            else table.flows,
        )
    )


def lowered(house: Lakehouse, work: Work, rule: Rule) -> Expression:
    """A condition on the table's rows."""
    dataset = replace(work.compiled.dataset, rules=(rule,))
    check = lower_rules(dataset, work.compiled.schema, (), house.catalog.schema)[0]
    return set_clock_in(check.condition, work.now, landed=False)


def surroundings(house: Lakehouse, work: Work) -> Surroundings:
    late = house.project.settings.late_rows == "quarantine"
    return _Published(
        house.lake, house.engine, house.project.namespace, work.now, quarantines_late=late
    )


def rows_and_rejects(table: TableState) -> list[DataFile]:
    return [file for file in table.files if file.part in _SHARED]


def take_away(work: Work, files: Sequence[DataFile]) -> None:
    """What an overwrite replaces. Whatever follows the table starts again."""
    work.tally.removed += rows_in(file for file in files if file.part == columns.ROWS)
    work.draft.remove(work.table.name, files)
    for part in {columns.ROWS, columns.QUARANTINE} if files else ():
        work.draft.note(work.table.name, part, changed=work.draft.number, reset=work.draft.number)


def count_as_version(draft: Draft, name: str) -> None:
    """Delta gives some operations a version even if they change nothing."""
    if old := draft.base.tables.get(name):
        paths = frozenset(file.path for file in old.files_of())
        draft.logged[name] = Logged(old.version, paths, redefine=True)
