"""A full recompute: takes all of a flow's rows out, and runs its query on all of its input."""

from collections.abc import Mapping

from assay.execution import file_layout
from assay.execution.context import ExecutionContext
from assay.execution.drop_duplicates import Deduplicator, key_parts
from assay.execution.query import FlowRun
from assay.execution.removal import clear, of_flow, retract
from assay.flows.incremental import partial_state
from assay.flows.incremental.groups import Groups
from assay.flows.incremental.partial_state import merged_partials
from assay.flows.status import FlowStatus
from assay.lake import expiry
from assay.lake.change_feed import ChangeFeed
from assay.lake.state import rows_in
from assay.logical import columns, driving_path
from assay.logical.scans import scans_in
from assay.logical.using_keys import with_bare_keys


def clear_flow(status: FlowStatus, context: ExecutionContext) -> None:
    """It refuses if expired input would be missing from the new rows."""
    name, transaction = status.flow.name, context.transaction
    if not status.planning.allow_loss:
        journal = status.planning.lake.journal
        expiry.refuse_replay(journal, status.table_status.stored, transaction.tables, name)
    tag = columns.flow_tag(name)
    for part in key_parts(context, tag):
        clear(context, part)
    for part in (context.output_part, columns.QUARANTINE):
        if all(file.span(columns.FLOW) == (tag, tag) for file in context.table.files_of(part)):
            clear(context, part)
    retract(context, of_flow(tag))
    if not context.table.rows():
        transaction.put(context.table.but(identities={}))


def compute_full(run: FlowRun, feeds: Mapping[str, ChangeFeed]) -> None:
    """The flow's old rows are gone already."""
    partial_state.forget(run)
    plan, refresh_key = with_bare_keys(run.plan, run.context.schema_of), run.flow.shape.refresh_key
    counted = run.flow.shape.driving or driving_path.driving_scans(plan) or scans_in(plan)
    files = [file for scan in counted if scan.key in feeds for file in feeds[scan.key].files()]
    bind_all = run.binder(run.whole)
    tracer = run.counting_tracer(Deduplicator(run.context, bind_all))
    if refresh_key:
        groups = Groups(refresh_key, plan, run.context.schema_of, run.salt)
        merged = merged_partials(run, groups, feeds, None)
        tracer.group = lambda rows: groups.label(rows if merged is None else merged)
        plan = refresh_key.marked(plan)
    run.deliver(
        tracer, tracer.with_origins(plan), bind_all, lambda: rows_in(files), file_layout.like(files)
    )
