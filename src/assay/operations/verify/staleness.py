"""Why a table may rightly differ from what its code gives on its inputs now."""

from collections.abc import Iterator

from assay.flows.context import PlanningContext, source_changes
from assay.lake import expiry
from assay.lake.state import TableState
from assay.logical import columns, tree
from assay.logical.scans import Scan
from assay.operations.verify.journal import Replay
from assay.pipeline.compiled import CompiledFlow, CompiledTable, FlowKind
from assay.pipeline.fingerprints import code
from assay.planner.provenance import without_secrets
from assay.planner.workspace import Workspace


def is_stream(table: CompiledTable) -> bool:
    """Whether its rows are those of many updates, and not a function of its inputs alone."""
    return table.keeps_rows or any(flow.shape.kind is FlowKind.APPEND for flow in table.flows)


def obstacles(table: CompiledTable, stored: TableState, planning: PlanningContext) -> Iterator[str]:
    """What makes it pointless to compute the table again."""
    if any(flow.edited for flow in table.flows) or table.conflict:
        yield "Its code, or a setting that the code reads, has changed since it ran."
    if stored.flows.keys() != {flow.name for flow in table.flows}:
        yield "It has other flows than those that wrote its rows."
    for flow in table.flows:
        if not flow.replayable:
            yield "It follows snapshots or lands a stream, so its input is not stored."
        elif moved := _moved_inputs(table, flow, stored, planning):
            yield f"{moved[0]} has changed since it ran."
        elif not stored.flows[flow.name].code:
            yield "It waits to be computed again."


def doubts(
    table: CompiledTable, stored: TableState, workspace: Workspace, journal: Replay
) -> Iterator[str]:
    """What would excuse a difference. If there is none, the table is right all the same."""
    configuration = without_secrets(workspace.project.settings.configuration) or None
    lake, read = workspace.planning.lake, stored.followed()
    for source in expiry.with_expired_rows(lake.snapshot.tables):
        if source.name in read and expiry.is_older_than_expiry(lake.journal, stored, source):
            yield "rows of its input have expired"
    for flow in table.flows:
        state = stored.flows[flow.name]
        if state.version == code.version():
            yield from filter(None, [code.changed_context(flow, state)])
        elif flow.edited is None or configuration != journal.configuration:
            yield "another version of Assay computed it, from other source files or settings"
    if is_stream(table):
        yield from _of_stream(table, stored, workspace.planning, journal)


def _of_stream(
    table: CompiledTable, stored: TableState, planning: PlanningContext, journal: Replay
) -> Iterator[str]:
    sink = stored.part(columns.EVENTS if table.cdc else columns.ROWS)
    since = max(sink.reset, journal.made.get(table.name, 0))
    if journal.recoded.get(table.name, 0) > since:
        yield "some of its rows stem from earlier code"
    if not table.dataset.resettable:
        yield "it keeps its rows when its input is made anew"
    for flow in table.flows:
        for scan in flow.inputs if flow.flow.once else flow.shape.looked_up:
            if _last_change(scan, stored, planning) > since:
                yield "a table that it looks up has changed since some of its rows were written"
        forgets = any(node.deduplicate.within_watermark for node in tree.walk(flow.plan))
        if forgets or (flow.watermarked and planning.quarantines_late):
            yield "its watermark has moved with each update"


def _moved_inputs(
    table: CompiledTable, flow: CompiledFlow, stored: TableState, planning: PlanningContext
) -> list[str]:
    tables = planning.lake.snapshot.tables
    now = planning.flow_status(table, flow, stored, tables, source_changes(flow), refreshing=False)
    passed_over = flow.shape.kind is FlowKind.APPEND or flow.flow.once
    read = () if flow.flow.once else flow.shape.followed if passed_over else flow.inputs
    return [f"Its input {now.describe(scan)}" for scan in read if now.changes(scan)]


def _last_change(scan: Scan, owner: TableState, planning: PlanningContext) -> int:
    """A batch of files or the ledger may be other now, whatever the journal has seen."""
    tables = planning.lake.snapshot.tables
    if scan.kind == "past":
        return 0
    if scan.kind in ("source", "journal") or scan.name not in tables:
        return planning.lake.snapshot.number + 1
    feed = planning.feed(scan, owner.name, None, tables)
    return feed.table.part(feed.part).changed
