"""Which tables some landed rows may have fed, and how each of those can be cleaned."""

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
from assay.planner.workspace import Workspace


@dataclass
class Reach:
    tables: set[str]
    traceable: set[str] = field(default_factory=set)
    """Each of their rows holds values of its own origin alone, and always has."""
    replays: dict[str, list[str]] = field(default_factory=dict)
    """Flows that may have looked the rows up, by table. They must run again on all their input."""
    restarted: list[str] = field(default_factory=list)
    """The streaming tables that are then built again: those of these flows, and their readers."""
    beyond: list[str] = field(default_factory=list)
    """Tables with rows of a flow that cannot run again."""


def reach_of(workspace: Workspace, matches: Matches) -> Reach:
    compiler, lake = workspace.compiler, workspace.planning.lake
    stored = lake.snapshot.tables
    datasets = compiler.pipeline.datasets
    compiled = {n: compiler.compile(n) for n in stored if n in datasets and datasets[n].stored}
    reads, viewed, holders = _history(lake, matches)
    for name, table in compiled.items():
        reads[name] |= table.needs
    reach = Reach(_closure(matches.owners | holders, reads))
    for name in sorted(reach.tables & stored.keys()):
        fed_by = reads[name] & reach.tables
        if name in compiled:
            plain = _plan_replays(
                reach, compiled[name], stored[name], fed_by, name in matches.owners
            )
        elif (
            is_script_table(stored[name]) and name in matches.owners and not matches.listed.num_rows
        ):
            plain = False  # a script has deleted them, and only its old versions hold them
        elif not (plain := _is_plain(stored[name])):
            cause = (
                "A script wrote it"
                if is_script_table(stored[name])
                else "It is no longer in the code"
            )
            raise UsageError(
                f"`{name}` may hold values of these rows. {cause}, "
                "so it cannot be made again without them.",
                hint=f"Drop it first: assay drop {name}",
            )
        if plain and name not in viewed and not (matches.blurred or matches.unplaced):
            reach.traceable.add(name)
    reach.traceable -= _closure(reach.tables - reach.traceable, reads)
    again = _closure(set(reach.replays), reads) & compiled.keys()
    reach.restarted = sorted(name for name in again if any(map(_adds_up, compiled[name].flows)))
    return reach


def _adds_up(flow: CompiledFlow) -> bool:
    """Its rows are those of many updates, each with the code and the lookups of its time."""
    return flow.shape.kind is FlowKind.APPEND and flow.replayable and not flow.flow.once


def _history(lake: Lake, matches: Matches) -> tuple[dict[str, set[str]], set[str], set[str]]:
    """What each table has ever read, which were ever views of others, and which held an input."""
    reads: dict[str, set[str]] = defaultdict(set)
    viewed, holders = set(), set()
    for entry in lake.journal.entries():
        for table in (change.table for change in entry.changes):
            reads[table.name] |= table.followed()
            if table.kind == "materialized view" and not table.landing:
                viewed.add(table.name)
            if not matches.owners and any(
                erased_list.may_hold(f, matches.listed) for f in table.files
            ):
                holders.add(table.name)
    return reads, viewed, holders


def _closure(names: set[str], reads: dict[str, set[str]]) -> set[str]:
    more = {name for name, inputs in reads.items() if inputs & names} - names
    return _closure(names | more, reads) if more else set(names)


def _plan_replays(
    reach: Reach, table: CompiledTable, stored: TableState, fed_by: set[str], owner: bool
) -> bool:
    """True if every row of the table stems from its own origin alone."""
    driving = {scan.name for flow in table.flows for scan in flow.shape.driving}
    unseen = bool(fed_by - driving) or bool(stored.part(columns.ROWS).unplaced)

    def mixes(flow: CompiledFlow) -> bool:
        looked_up = flow.shape.looked_up
        return not flow.direct and (
            unseen or any(x.name in fed_by or (owner and x.kind == "source") for x in looked_up)
        )

    again = [flow.name for flow in table.flows if mixes(flow) and not flow.flow.once]
    if again:
        reach.replays[table.name] = again
    running = {flow.name for flow in table.flows if not flow.flow.once}
    still = {name: flow for name, flow in stored.flows.items() if name not in running}
    if stored.but(flows=still).followed() & fed_by and not _is_plain(stored.but(flows=still)):
        reach.beyond.append(table.name)
        return False
    return not again and all(
        not flow.flow.cdc and (flow.direct or flow.shape.kind is FlowKind.APPEND)
        for flow in table.flows
    )


def _is_plain(table: TableState) -> bool:
    """Judged without its code: each flow read one input, and each row has an origin."""
    return (
        (table.kind == "streaming table" or table.landing)
        and all(len(flow.positions) <= 1 for flow in table.flows.values())
        and all(file.filled(columns.INPUT) == file.rows for file in table.files_of())
    )
