"""Applies change events to their target. Only rows that come out different are replaced."""

from collections.abc import Sequence
from hashlib import sha256

from assay.execution.context import ExecutionContext, Materialized
from assay.execution.input_rows import write_for_events
from assay.execution.removal import RowFilter, remove_rows
from assay.flows.cdc import scd
from assay.flows.cdc.scd import PLACE, TIED
from assay.lake.change_feed import Bounds, bounds_of, overlapping
from assay.lake.state import DataFile, rows_in
from assay.logical import build, columns, keys
from assay.logical.build import alias, column
from assay.logical.columns import TRUNCATES
from assay.logical.keys import HASH
from assay.logical.plan_ids import without_ids
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CdcPlan

_NEW = columns.PREFIX + "new"
_EVENT = [column(HASH), column(PLACE)]


def apply_changes(context: ExecutionContext, cdc: CdcPlan, is_new: Expression) -> None:
    """`is_new` tells the events that were just delivered from the others in the log."""
    moved = [*context.delivered, *context.retracted]
    signature = _signature(cdc)
    every_key = (
        context.cleared
        or context.table.unique != signature
        or _truncates(context, moved) is not None
    )
    context.change(unique=signature)
    if not moved and not every_key:
        return
    key_hash = build.hashed(scd.key_values(cdc))
    bounds = {} if every_key else bounds_of(moved, cdc.keys)
    touched = (
        None
        if every_key
        else build.select(context.rows_of(moved, columns.EVENTS), [alias(key_hash, HASH)])
    )

    def near(part: str) -> Relation:
        rows = context.rows_of(overlapping(context.table.files_of(part), bounds), part)
        hashed = build.with_columns(rows, {HASH: key_hash})
        return hashed if touched is None else keys.matching(hashed, [column(HASH)], touched, [HASH])

    placed = scd.placed(near(columns.EVENTS), cdc)
    events = context.materialize(build.with_columns(placed, {_NEW: build.flag(is_new)}))
    truncates = _truncates(context, context.table.files_of(columns.EVENTS))
    wanted = context.materialize(
        _identified(context, scd.rows_of(events.rows, truncates, cdc, context.now))
    )
    _replace(context, near(columns.ROWS), wanted, events, bounds)


def _signature(cdc: CdcPlan) -> str:
    """When it changes, the rows of every key are made again from their events."""
    # Lakes hold this text, so it must not follow the names in the code.
    stored = (
        f"CapturePlan(keys={cdc.keys!r}, scd_type={cdc.scd_type}, tracked={cdc.tracked!r}, "
        f"ignoring_nulls={cdc.ignoring_nulls!r})"
    )
    if not cdc.generated:
        return stored
    values = map(alias, cdc.generated.values(), cdc.generated)
    text = without_ids(build.select(Relation(), values)).SerializeToString(deterministic=True)
    return f"{stored} {sha256(text).hexdigest()[:16]}"


def _identified(context: ExecutionContext, rows: Relation) -> Relation:
    """GROUP is a hash of the whole row, so that a row which has not changed is left alone."""
    schema = context.compiled.schema
    values = [*keys.comparables(schema, schema.names), *map(column, columns.ORIGIN)]
    stamps = {columns.GROUP: keys.exact_hash(values), columns.ENTRY: build.long(context.entry)}
    kept = [*context.table.stored_schema().names, HASH, PLACE, _NEW]
    return build.select(build.with_columns(rows, stamps), kept)


def _replace(
    context: ExecutionContext,
    current: Relation,
    wanted: Materialized,
    events: Materialized,
    bounds: Bounds,
) -> None:
    identity = [column(columns.GROUP)]
    stale = context.materialize(
        build.select(
            keys.not_matching(current, identity, wanted.rows, [columns.GROUP]), [columns.GROUP]
        )
    )
    fresh = keys.not_matching(wanted.rows, identity, current, [columns.GROUP])
    added, _ = context.write(fresh)
    new_events = build.where(events.rows, column(_NEW))
    without_row = context.engine.count(keys.not_matching(new_events, _EVENT, fresh, [HASH, PLACE]))
    ties = (
        context.engine.count(build.where(new_events, column(TIED)))
        if _filled(events.files, TIED)
        else 0
    )
    if stale.count:
        remove_rows(
            context,
            RowFilter(listed=stale.rows, names=[columns.GROUP], values=identity, bounds=bounds),
        )
    older = rows_in(added) - _filled(added, _NEW)
    write_for_events(context, added, older=older, unused=without_row, ties=ties)


def _truncates(context: ExecutionContext, files: list[DataFile]) -> Relation | None:
    if not any(flow.flow.cdc and flow.flow.cdc.truncates for flow in context.compiled.flows):
        return None
    rows = context.materialize(
        build.where(context.rows_of(files, columns.EVENTS), column(TRUNCATES))
    )
    return rows.rows if rows.count else None


def _filled(files: Sequence[DataFile], name: str) -> int:
    return sum(file.filled(name) for file in files)
