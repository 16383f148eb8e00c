"""`assay.unique`: once all new rows are staged, each key that was touched gets one winner."""

from assay.execution.context import Spool, Work
from assay.execution.removal import Selection, removal_stamp, take_out
from assay.lake.change_feed import Bounds, Feed, bounds_of, overlapping
from assay.logical import build, columns, keys
from assay.logical.build import alias, call, column, literal
from assay.logical.keys import HASH
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Expression, Relation
from assay.pipeline.records import Unique

_WAS, _TIE, _WHO, _ROWS, _NEW = (columns.PREFIX + n for n in ("was", "tie", "who", "rows", "new"))
_REASON = column(columns.REASON)


def settle(work: Work, unique: Unique) -> None:
    schema = work.compiled.schema
    names = [spelt_as_in(schema, name) for name in unique.keys]
    values = keys.comparables(schema, names)
    signature = repr((names, unique.latest_by))
    # Under a new `unique`, rows that are already stored compete too.
    position = work.draft.base.number if work.table.unique == signature else 0
    work.draft.put(work.table.but(unique=signature))
    feed = Feed(work.draft.store, work.table, columns.ROWS, position)
    new_files = feed.new_files()
    if not new_files and not work.retracted:
        return
    bounds = bounds_of([*new_files, *work.retracted], names)
    candidates = build.with_columns(_candidates(work, bounds), {HASH: build.hashed(values)})
    touched = [feed.new_rows(new_files), work.rows_of(work.retracted)]
    hashes = build.union(
        [build.select(rows, [alias(build.hashed(values), HASH)]) for rows in touched]
    )
    contested = work.spool(_contested(candidates, hashes if position else None))
    if not contested.count:
        return
    latest = unique.latest_by and spelt_as_in(schema, unique.latest_by)
    rivals = keys.matching(candidates, [column(HASH)], contested.rows, [HASH])
    ranked = work.spool(_ranked(rivals, values, latest))
    changed = build.where(ranked.rows, call("not", call("<=>", _REASON, column(_WAS))))
    moving = work.spool(keys.matching(ranked.rows, [column(_WHO)], changed, [_WHO]))
    if moving.count:
        _move(work, moving, _identity(build.hashed(values)), moving.bounds(*names, columns.ENTRY))


def _candidates(work: Work, bounds: Bounds) -> Relation:
    """The table's rows and those that they outranked, with the verdict so far as WAS."""
    table, wanted = work.table, work.table.stored_schema(columns.QUARANTINE).names
    standing = work.rows_of(overlapping(table.files_of(), bounds))
    blank = {
        name: build.null(columns.TYPES[name]) for name in columns.REJECTED[len(columns.STORED) :]
    }
    losing = [
        f
        for f in overlapping(table.files_of(columns.QUARANTINE), bounds)
        if f.filled(columns.OUTRANKED)
    ]
    outranked = build.where(work.rows_of(losing, columns.QUARANTINE), column(columns.OUTRANKED))
    both = [build.select(build.with_columns(standing, blank), wanted), outranked]
    return build.with_columns(build.union(both), {_WAS: _REASON})


def _contested(candidates: Relation, touched: Relation | None) -> Relation:
    """Hashes of keys that have several rows, or a loser whose winner may have gone."""
    weight = call("when", call("isnull", column(_WAS)), build.long(1), build.long(2))
    rows = build.select(candidates, [HASH, alias(weight, _ROWS)])
    if touched is not None:
        rows = keys.matching(rows, [column(HASH)], touched, [HASH])
    counted = build.aggregate(rows, [HASH], [alias(call("sum", column(_ROWS)), _NEW)])
    return build.select(build.where(counted, call(">", column(_NEW), build.long(1))), [HASH])


def _ranked(rivals: Relation, values: list[Expression], latest: str | None) -> Relation:
    """Sets REASON by all of a key's rows, so that it does not depend on how they were cut up."""
    arrival = [*map(column, (*columns.ORIGIN, columns.ENTRY)), call("isnotnull", column(_WAS))]
    version = [column(latest)] if latest else []
    tie = build.over(call("row_number"), [*values, *version], [build.ordered(a) for a in arrival])
    order = [
        *(build.ordered(value, descending=True) for value in version),
        build.ordered(column(_TIE)),
    ]
    rank = build.over(call("row_number"), values, order)
    verdict = call(
        "when",
        *(call(">", column(_TIE), literal(1)), literal("duplicate")),
        *(call(">", rank, literal(1)), literal("superseded")),
    )
    tied = build.with_columns(rivals, {_TIE: tie})
    return build.with_columns(tied, {columns.REASON: verdict, _WHO: _identity(column(HASH))})


def _identity(key_hash: Expression) -> Expression:
    """Rows that this does not tell apart are moved together."""
    return build.hashed([key_hash, *map(column, (columns.ENTRY, *columns.ORIGIN))])


def _move(work: Work, moving: Spool, identity: Expression, bounds: Bounds) -> None:
    won, had_won = call("isnull", _REASON), call("isnull", column(_WAS))
    for part, was_there, condition in (
        (columns.ROWS, had_won, literal(True)),
        (columns.QUARANTINE, call("not", had_won), column(columns.OUTRANKED)),
    ):
        listed = build.where(moving.rows, was_there)
        take_out(work, part, Selection(condition, listed, [_WHO], [identity], bounds))
    number, update = build.long(work.draft.number), build.long(work.draft.stamp.update)
    revived = build.all_of([won, call("not", had_won)])
    stamps = {
        columns.ENTRY: call("when", revived, number, column(columns.ENTRY)),
        columns.UPDATE: call("coalesce", column(columns.UPDATE), update),
        columns.OUTRANKED: build.flag(call("not", won)),
    }
    stored = work.table.stored_schema(columns.QUARANTINE).names
    winners, losers = work.write(
        build.select(build.with_columns(moving.rows, stamps), stored), judged=True
    )
    work.add(columns.ROWS, winners)
    work.add(columns.QUARANTINE, losers)
    is_new = call("==", column(columns.ENTRY), number)
    dethroned = build.where(
        moving.rows, build.all_of([had_won, call("not", won), call("not", is_new)])
    )
    listed = build.with_columns(
        build.select(dethroned, work.table.stored_schema().names), removal_stamp(work)
    )
    work.add(columns.removed_from(columns.ROWS), work.spool(listed).files)
    _count(work, build.with_columns(moving.rows, {_NEW: is_new}))


def _count(work: Work, moved: Relation) -> None:
    counts = build.aggregate(moved, [_WAS, columns.REASON, _NEW], [alias(build.count(), _ROWS)])
    tally = work.tally
    for row in work.engine.collect(counts).to_pylist():
        was, reason, rows = row[_WAS], row[columns.REASON], row[_ROWS]
        if was and not reason:
            tally.read += rows
            tally.written += rows
        elif reason and not was and row[_NEW]:
            tally.written -= rows
            tally.quarantined += rows
            tally.reasons[reason] += rows
        elif reason and not was:
            tally.removed += rows
