"""Applies change events to their target. Only rows that come out different are replaced."""

from collections.abc import Sequence
from hashlib import sha256

from assay.execution.context import Spool, Work
from assay.execution.removal import Selection, remove_rows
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
from assay.pipeline.compiled import CapturePlan

_NEW = columns.PREFIX + "new"
_EVENT = [column(HASH), column(PLACE)]


def apply_changes(work: Work, capture: CapturePlan, is_new: Expression) -> None:
    """`is_new` tells the events that were just delivered from the others in the log."""
    moved = [*work.delivered, *work.retracted]
    signature = _signature(capture)
    every_key = (
        work.cleared or work.table.unique != signature or _truncates(work, moved) is not None
    )
    work.draft.put(work.table.but(unique=signature))
    if not moved and not every_key:
        return
    key_hash = build.hashed(scd.key_values(capture))
    bounds = {} if every_key else bounds_of(moved, capture.keys)
    touched = (
        None
        if every_key
        else build.select(work.rows_of(moved, columns.EVENTS), [alias(key_hash, HASH)])
    )

    def near(part: str) -> Relation:
        rows = work.rows_of(overlapping(work.table.files_of(part), bounds), part)
        hashed = build.with_columns(rows, {HASH: key_hash})
        return hashed if touched is None else keys.matching(hashed, [column(HASH)], touched, [HASH])

    placed = scd.placed(near(columns.EVENTS), capture)
    events = work.spool(build.with_columns(placed, {_NEW: build.flag(is_new)}))
    truncates = _truncates(work, work.table.files_of(columns.EVENTS))
    wanted = work.spool(_identified(work, scd.rows_of(events.rows, truncates, capture, work.now)))
    _replace(work, near(columns.ROWS), wanted, events, bounds)


def _signature(capture: CapturePlan) -> str:
    """When it changes, the rows of every key are made again from their events."""
    if not capture.generated:
        return repr(capture)
    values = map(alias, capture.generated.values(), capture.generated)
    text = without_ids(build.select(Relation(), values)).SerializeToString(deterministic=True)
    return f"{capture!r} {sha256(text).hexdigest()[:16]}"


def _identified(work: Work, rows: Relation) -> Relation:
    """GROUP is a hash of the whole row, so that a row which has not changed is left alone."""
    schema = work.compiled.schema
    values = [*keys.comparables(schema, schema.names), *map(column, columns.ORIGIN)]
    stamps = {columns.GROUP: keys.exact_hash(values), columns.ENTRY: build.long(work.draft.number)}
    kept = [*work.table.stored_schema().names, HASH, PLACE, _NEW]
    return build.select(build.with_columns(rows, stamps), kept)


def _replace(work: Work, current: Relation, wanted: Spool, events: Spool, bounds: Bounds) -> None:
    identity = [column(columns.GROUP)]
    stale = work.spool(
        build.select(
            keys.not_matching(current, identity, wanted.rows, [columns.GROUP]), [columns.GROUP]
        )
    )
    fresh = keys.not_matching(wanted.rows, identity, current, [columns.GROUP])
    added, _ = work.write(fresh)
    new_events = build.where(events.rows, column(_NEW))
    without_row = work.engine.count(keys.not_matching(new_events, _EVENT, fresh, [HASH, PLACE]))
    ties = (
        work.engine.count(build.where(new_events, column(TIED)))
        if _filled(events.files, TIED)
        else 0
    )
    if stale.count:
        remove_rows(
            work,
            Selection(listed=stale.rows, names=[columns.GROUP], values=identity, bounds=bounds),
        )
    work.add(columns.ROWS, added)
    # The delivered events were counted as written. Those that made no row did not reach the table,
    # and a row that stems from an earlier event was read again from the log.
    tally = work.tally
    tally.written += rows_in(added) - rows_in(work.delivered)
    tally.filtered += without_row
    tally.read += rows_in(added) - _filled(added, _NEW)
    tally.ties += ties


def _truncates(work: Work, files: list[DataFile]) -> Relation | None:
    if not any(flow.flow.capture and flow.flow.capture.truncates for flow in work.compiled.flows):
        return None
    rows = work.spool(build.where(work.rows_of(files, columns.EVENTS), column(TRUNCATES)))
    return rows.rows if rows.count else None


def _filled(files: Sequence[DataFile], name: str) -> int:
    return sum(file.filled(name) for file in files)
