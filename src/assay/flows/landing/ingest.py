"""Brings a flow's sources into its table: through the query, or into parts of their own."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pyspark.sql.types import StructType

from assay.connectors.contract import Piece
from assay.connectors.worker_read import FILE_FIELDS, file_column
from assay.errors import UpdateError
from assay.execution.context import Work
from assay.execution.expectations import stamps
from assay.execution.lost_values import count_lost
from assay.execution.origins import rank_duplicates
from assay.execution.query import FlowRun
from assay.execution.removal import clear, of_flow, retract, take_out
from assay.execution.type_widening import widen
from assay.flows.landing.source_read import Delivery
from assay.flows.watermarks import watermarks
from assay.lake import inputs
from assay.lake.inputs import Landing
from assay.lake.state import SourceState
from assay.logical import build, columns
from assay.logical.lossy_casts import lossy_casts
from assay.pipeline import shapes
from assay.pipeline.source_reads import OpenRead

_ORIGIN = (*columns.ORIGIN, columns.LANDED)


def land_directly(
    run: FlowRun, read: OpenRead, pieces: Sequence[Piece], watermark: datetime | None
) -> datetime | None:
    """Gives the new watermark."""
    work = run.work
    delivery = Delivery(work, read, pieces, columns.flow_tag(run.flow.name))
    if replaced := delivery.replaced():
        retract(work, replaced)
    rows = delivery.rows(columns.with_hidden(run.flow.inputs[0].schema, _ORIGIN))
    casts = any(lossy_casts(run.flow.plan))
    if casts or not shapes.is_one_pass(run.flow.plan):
        rows = work.spool(rows).rows
        delivery.finish()
        watermark = watermarks.advance(run, lambda _: rows, watermark)
    tracer, written = run.counting_tracer(rank_duplicates), len(work.output)
    run.deliver(
        tracer,
        tracer.trace(run.plan),
        run.binder(lambda _: rows),
        delivery.finish,
        delivery.cluster(),
    )
    count_lost(run, lambda _: rows, work.output[written:])
    return watermark


def prepare_kept(work: Work, read: OpenRead) -> None:
    part = columns.kept_from(read.key)
    if read.state is None or not (read.request.streaming or read.unchanged):
        forget_kept(work, read.key)
    before, parts = work.table, (part, columns.removed_from(part), columns.aside_from(part))
    for name in parts:
        work.draft.note(work.table.name, name, columns=_kept_schema(read).json())
    widen(work, before, *parts)


def forget_kept(work: Work, key: str) -> None:
    clear(work, columns.kept_from(key))
    clear(work, columns.aside_from(columns.kept_from(key)))
    take_out(work, columns.QUARANTINE, of_flow(columns.flow_tag(key)))


def keep(work: Work, read: OpenRead, pieces: Sequence[Piece]) -> None:
    """Store the records as they came, so that the flow can read them like a table."""
    part, tag = columns.kept_from(read.key), columns.flow_tag(read.key)
    delivery = Delivery(work, read, pieces, tag)
    if replaced := delivery.replaced():
        work.add(columns.removed_from(part), take_out(work, part, replaced))
        take_out(work, columns.aside_from(part), replaced)
        unread = build.all_of([replaced.condition, of_flow(tag).condition])
        take_out(work, columns.QUARANTINE, replace(replaced, condition=unread))
    rows = delivery.rows(columns.with_hidden(_kept_schema(read), _ORIGIN))
    spooled = work.spool(build.with_columns(rows, stamps(work, tag)))
    if (read_rows := delivery.finish()) != spooled.count:
        raise UpdateError(
            f"{read_rows:,} records were read from {read.request}, but {spooled.count:,} stored."
        )
    work.add(part, spooled.files)


def source_state(work: Work, read: OpenRead, *, kept: bool) -> SourceState:
    """Also lists the files that have nothing to land."""
    number = work.draft.number
    remarks = [Landing(read.key, name, mark, number) for name, mark in read.found.marks]
    # Saving only that a file was touched would make an update of nothing.
    if read.state is None or not read.unchanged:
        inputs.append(work.draft, work.table.name, remarks)
    return SourceState(
        definition=read.definition,
        columns=read.schema.json(),
        since=read.state.since if read.state else number,
        kept=kept,
        listing=read.listing,
    )


def _kept_schema(read: OpenRead) -> StructType:
    return StructType([*read.schema, *map(file_column, FILE_FIELDS)]).toNullable()
