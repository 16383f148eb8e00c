"""Finds the tables that the erased records may have reached, and how to clean each one."""

from collections import defaultdict
from dataclasses import dataclass, field

from assay.errors import UsageError
from assay.lake.erased import erased_list
from assay.lake.lake import Lake
from assay.lake.state import TableState
from assay.logical import columns
from assay.operations.erase.matches import Matches
from assay.pipeline.compiled import CompiledFlow, CompiledTable, FlowKind
from assay.pipeline.script_tables import is_script_table
from assay.planner.table_groups import with_dependents
from assay.planner.workspace import Workspace


@dataclass
class AffectedTables:
    tables: set[str]
    traceable: set[str] = field(default_factory=set)
    """Tables in which every row, in every version, comes from a single landed record."""
    replays: dict[str, list[str]] = field(default_factory=dict)
    """Flows that may have looked the rows up, by table. They must run again on all their input."""
    restarted: list[str] = field(default_factory=list)
    """The streaming tables that this rebuilds: those flows' targets, and their readers."""
    not_replayable: list[str] = field(default_factory=list)
    """Tables with rows of a flow that cannot run again."""


def affected_by(workspace: Workspace, matches: Matches) -> AffectedTables:
    compiler, lake = workspace.compiler, workspace.planning.lake
    stored = lake.snapshot.tables
    datasets = compiler.pipeline.datasets
    compiled = {n: compiler.compile(n) for n in stored if n in datasets and datasets[n].stored}
    reads, views, holders = _history(lake, matches)
    for name, table in compiled.items():
        reads[name] |= table.needs
    affected = AffectedTables(with_dependents(matches.owners | holders, reads))
    for name in sorted(affected.tables & stored.keys()):
        fed_by = reads[name] & affected.tables
        if name in compiled:
            row_wise = _plan_replays(
                affected, compiled[name], stored[name], fed_by, name in matches.owners
            )
        elif (
            is_script_table(stored[name]) and name in matches.owners and not matches.listed.num_rows
        ):
            row_wise = False  # a script has deleted them, and only its old versions hold them
        elif not (row_wise := _is_row_wise(stored[name])):
            scripted = is_script_table(stored[name])
            cause = "A script wrote it" if scripted else "It is no longer in the code"
            raise UsageError(
                f"`{name}` may hold values of these rows. {cause}, "
                "so it cannot be rebuilt without them.",
                hint=f"Drop it first: assay drop {name}",
            )
        if row_wise and name not in views and not (matches.ambiguous or matches.without_origin):
            affected.traceable.add(name)
    affected.traceable -= with_dependents(affected.tables - affected.traceable, reads)
    again = with_dependents(set(affected.replays), reads) & compiled.keys()
    affected.restarted = sorted(n for n in again if any(map(_accumulates, compiled[n].flows)))
    return affected


def _accumulates(flow: CompiledFlow) -> bool:
    """Whether its rows were appended by many updates, each with its own code and lookups."""
    return flow.shape.kind is FlowKind.APPEND and flow.replayable and not flow.flow.once


def _history(lake: Lake, matches: Matches) -> tuple[dict[str, frozenset[str]], set[str], set[str]]:
    """What each table has ever read, the derived views, and the tables that held the records."""
    reads: dict[str, frozenset[str]] = defaultdict(frozenset)
    views, holders = set(), set()
    for entry in lake.journal.entries():
        for table in (change.table for change in entry.changes):
            reads[table.name] |= table.followed()
            if table.kind == "materialized view" and not table.landing:
                views.add(table.name)
            if not matches.owners and any(
                erased_list.may_hold(f, matches.listed) for f in table.files
            ):
                holders.add(table.name)
    return reads, views, holders


def _plan_replays(
    affected: AffectedTables,
    table: CompiledTable,
    stored: TableState,
    fed_by: frozenset[str],
    owner: bool,
) -> bool:
    """Add the flows that must run again. True if each row comes from a single landed record."""
    driving = {scan.name for flow in table.flows for scan in flow.shape.driving}
    unseen = bool(fed_by - driving) or bool(stored.part(columns.ROWS).unplaced)

    def may_hold_lookups(flow: CompiledFlow) -> bool:
        looked_up = flow.shape.looked_up
        return not flow.lands_directly and (
            unseen or any(x.name in fed_by or (owner and x.kind == "source") for x in looked_up)
        )

    again = [flow.name for flow in table.flows if may_hold_lookups(flow) and not flow.flow.once]
    if again:
        affected.replays[table.name] = again
    running = {flow.name for flow in table.flows if not flow.flow.once}
    retired = {name: flow for name, flow in stored.flows.items() if name not in running}
    if stored.but(flows=retired).followed() & fed_by and not _is_row_wise(
        stored.but(flows=retired)
    ):
        affected.not_replayable.append(table.name)
        return False
    return not again and all(
        not flow.flow.cdc and (flow.lands_directly or flow.shape.kind is FlowKind.APPEND)
        for flow in table.flows
    )


def _is_row_wise(table: TableState) -> bool:
    """For a table without code: whether each flow read one input, and each row has an origin."""
    return (
        (table.kind == "streaming table" or table.landing)
        and all(len(flow.positions) <= 1 for flow in table.flows.values())
        and not any(file.lacks_origins for file in table.files_of())
    )
