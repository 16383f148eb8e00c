"""Gives each table its verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from pyspark.sql.types import StructType

from assay.errors import AssayError, UsageError
from assay.execution.context import ExecutionContext
from assay.lake.journal.files import JournalError
from assay.lake.scratch import SCRATCH_SETTINGS, ScratchLake
from assay.lake.state import TableState
from assay.lake.store import Store
from assay.monitoring.events import Listener, Started, quiet
from assay.operations.verify import nondeterminism
from assay.operations.verify.files import Stored, check_stored
from assay.operations.verify.journal import Replay, replay
from assay.operations.verify.recompute import clock_of, recomputed, with_rows
from assay.operations.verify.rows import Comparison, Differences, Leeway
from assay.operations.verify.staleness import doubts, is_stream, obstacles
from assay.operations.verify.ties import Ties
from assay.pipeline.compiled import CompiledTable
from assay.pipeline.script_tables import is_script_table
from assay.planner import table_groups
from assay.planner.table_lookup import stored_name
from assay.planner.workspace import Workspace, open_workspace
from assay.project.project import Project

Result = Literal["same", "differs", "unsure", "not compared"]


@dataclass
class TableCheck:
    table: str | None
    """None for the journal as a whole."""
    rows: int | None = None
    result: Result = "not compared"
    note: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    """Columns that were not compared, each with the cause."""
    problems: list[str] = field(default_factory=list)
    differences: Differences = field(default_factory=Differences)
    rebuild: bool = False
    """A full refresh would repair it."""


@dataclass
class _Case:
    stored: TableState
    table_check: TableCheck
    compiled: CompiledTable | None = None
    """None if it is not to be computed again."""
    doubt: str = ""


def verify(
    project: Project,
    named: Sequence[str],
    folder: Path,
    listener: Listener = quiet,
    *,
    streams: bool,
) -> list[TableCheck]:
    """It works in `folder`. A streaming table is replayed if it is named, or with `streams`."""
    store = Store(project.storage)
    with store.locks.reading():
        try:
            lake = ScratchLake(folder, store)
            journal = replay(store, lake.snapshot)
        except JournalError as error:
            return [TableCheck(None, result="differs", problems=str(error).splitlines())]
        if problems := journal.problems[""]:  # all else would be judged by a wrong picture
            return [TableCheck(None, result="differs", problems=problems)]
        if not lake.snapshot.number:
            raise UsageError(f"Nothing is published in {store.root} yet.", hint="Try: assay run")
        names = [stored_name(project, lake, one) for one in named] or _in_order(lake)
        with _published(project, lake) as workspace:
            # All are compiled before any runs, as a function that runs may fill a module's cache.
            cases = [
                _case(workspace, name, journal, streams=streams or bool(named))
                for name in dict.fromkeys(names)
            ]
            for case in cases:
                listener(Started(case.table_check.table or ""))
                _judge(workspace, store, case)
    return [case.table_check for case in cases if named or not _is_hidden(case)]


@contextmanager
def _published(project: Project, lake: ScratchLake) -> Iterator[Workspace]:
    project = replace(project, settings=project.settings.model_copy(update=SCRATCH_SETTINGS))
    with open_workspace(project, lake, None) as workspace:
        workspace.compiler.settled.update(lake.snapshot.tables)
        workspace.compiler.reads.only = frozenset()
        yield workspace


def _in_order(lake: ScratchLake) -> list[str]:
    tables = lake.snapshot.tables
    needs = {
        name: frozenset(() if is_script_table(table) else table.followed() & tables.keys() - {name})
        for name, table in tables.items()
    }
    return table_groups.in_order(needs)


def _case(workspace: Workspace, name: str, journal: Replay, *, streams: bool) -> _Case:
    compiler, planning = workspace.compiler, workspace.planning
    stored = planning.lake.snapshot.tables[name]
    table_check = TableCheck(
        planning.namespace.shorten(name), stored.rows(), problems=journal.problems[name]
    )
    case = _Case(stored, table_check)
    if is_script_table(stored):
        table_check.note = "A script writes it."
    elif name not in compiler.pipeline.datasets or not compiler.pipeline.datasets[name].stored:
        table_check.note = "It is not in the code."
    elif any(flow.lands_directly for flow in stored.flows.values()):
        table_check.note = "It lands a stream, so its input is not stored."
    else:
        try:
            compiler.now = clock_of(stored, planning.now)
            table = compiler.compile(name)
        except AssayError as error:
            table_check.note = f"Its query cannot be planned now. {error.message}"
            return case
        if is_stream(table) and not streams:
            table_check.note = "It is a stream: --streams replays it."
        elif not (obstacle := next(obstacles(table, stored, planning), "")):
            case.compiled = table
            case.doubt = next(doubts(table, stored, workspace, journal), "")
        else:
            table_check.note = obstacle
    return case


def _judge(workspace: Workspace, store: Store, case: _Case) -> None:
    table_check = case.table_check
    found = check_stored(store, case.stored, workspace.planning.lake.snapshot.number)
    table_check.problems += found.problems
    if case.compiled and not found.readable:
        table_check.note = "Its rows cannot be read as they stand."
    elif case.compiled:
        try:
            workspace.compiler.now = clock_of(case.stored, workspace.planning.now)
            # Its query function may register a function under a name that another's has too.
            workspace.compiler.forget(case.stored.name)
            with recomputed(workspace, workspace.compiler.compile(case.stored.name)) as context:
                _compare(workspace, context, case, found)
        except AssayError as error:
            table_check.result = "unsure" if case.doubt else "differs"
            table_check.note = f"Computing it again failed. {error.message}"
    if table_check.problems:
        table_check.result = "differs"


def _compare(workspace: Workspace, context: ExecutionContext, case: _Case, found: Stored) -> None:
    table_check, table, catalog = case.table_check, context.compiled, workspace.compiler.catalog
    before, after = case.stored.visible_schema(), context.table.visible_schema()
    retyped = _retyped(before, after)
    stored, computed = (
        found.rows(context.transaction.store, before),
        context.rows_of(context.table.files_of()),
    )

    def compared(without: Iterable[str], leeways: Mapping[str, Leeway]) -> Differences:
        left_out = {*table_check.skipped, *retyped, *without}
        kept = StructType([one for one in after if one.name not in left_out])
        return Comparison(context, kept, leeways).between(stored, computed)

    varying = nondeterminism.always(table, catalog)
    table_check.skipped = varying.columns
    table_check.differences = compared((), {})
    if table_check.differences and not varying.rows:
        ties = Ties(context.engine, partial(with_rows, workspace, context))
        varying = nondeterminism.sometimes(table, catalog, ties)
        if varying.leeways:
            table_check.differences = compared((), varying.leeways)
    excuse = case.doubt or (varying.rows and f"{varying.rows} decides its rows")
    if table_check.differences and varying.columns and not excuse:
        named = ", ".join(f"{name} ({cause})" for name, cause in varying.columns.items())
        excuse = "" if compared(varying.columns, varying.leeways) else f"only in {named}"
    if not case.doubt:
        table_check.problems += retyped.values()
    if not table_check.differences and not retyped:
        table_check.result = "same"
        if any(flow.clock for flow in table.flows):
            table_check.note = (
                f"It depends on the clock, and is as of {context.now:%Y-%m-%d %H:%M}Z."
            )
    elif excuse:
        table_check.result, table_check.note = "unsure", f"It differs, but {excuse}."
    else:
        table_check.result = "differs"
    table_check.rebuild = bool(retyped or table_check.result == "differs") and not found.overwritten


def _retyped(before: StructType, after: StructType) -> dict[str, str]:
    old, new = ({one.name: one.dataType.simpleString() for one in side} for side in (before, after))
    return {
        name: f"The column `{name}` is {old.get(name, 'absent')}, "
        f"and should be {new.get(name, 'absent')}."
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def _is_hidden(case: _Case) -> bool:
    """Such as a sink's copy of its rows, unless there is something to say of it."""
    return case.stored.private and case.table_check.result == "not compared"
