"""From a key's events to its rows: the latest one (SCD 1), or one for each version (SCD 2)."""

from collections.abc import Sequence
from datetime import datetime

from pyspark.sql.types import DataType, StructType

from assay.flows.cdc.events import END, START
from assay.logical import build, columns, keys
from assay.logical.build import call, column, literal
from assay.logical.clock import set_clock_in
from assay.logical.columns import DELETES, SEQUENCE, TRUNCATES
from assay.logical.conversion import converted
from assay.logical.keys import HASH
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CdcPlan

PLACE = columns.PREFIX + "place"
"""An event's rank among those with its HASH. Together they name the event."""
TIED = columns.PREFIX + "tied"
"""An event with its key and sequence arrived before it."""

_BEATEN, _LIFE, _STARTS, _RUN, _LAST = (
    columns.PREFIX + name for name in ("beaten", "life", "starts", "run", "last")
)


def key_values(cdc: CdcPlan) -> list[Expression]:
    return keys.comparables(cdc.events, cdc.keys)


def placed(events: Relation, cdc: CdcPlan) -> Relation:
    """Add PLACE and TIED to events that have their HASH. Of two that tie, the later one wins."""
    sequence = _sequence(column(SEQUENCE), cdc)
    arrival = [column(name) for name in columns.ORIGIN]
    order = [build.ordered(value, nulls_first=True) for value in (*sequence, *arrival)]
    rows = build.with_columns(
        events, {PLACE: build.over(call("row_number"), [column(HASH)], order)}
    )
    same = [*key_values(cdc), *sequence]
    before, after = (
        call("isnotnull", _over(call(f, column(PLACE)), same)) for f in ("lag", "lead")
    )
    return build.with_columns(rows, {TIED: build.flag(before), _BEATEN: after})


def rows_of(events: Relation, truncates: Relation | None, cdc: CdcPlan, now: datetime) -> Relation:
    """The `placed` events that stand for a row of the target, with that row's values."""
    by = key_values(cdc)
    generated = {n: set_clock_in(e, now, landed=False) for n, e in cdc.generated.items()}
    rows = build.where(events, call("not", column(TRUNCATES)))
    if truncates is not None:
        rows = _after_last(rows, truncates, cdc)
    if cdc.ignoring_nulls:
        lives = build.with_columns(rows, {_LIFE: _running_count(column(DELETES), by)})
        filled = {
            name: _filled(column(name), cdc.events[name].dataType, [*by, column(_LIFE)])
            for name in cdc.ignoring_nulls
        }
        rows = build.with_columns(lives, filled)
    rows = build.where(rows, call("not", column(_BEATEN)))
    if cdc.scd_type == 1:
        rows = build.with_columns(
            rows, {_LAST: call("isnull", _over(call("lead", column(PLACE)), by))}
        )
    else:
        tracked = {
            name: _unless_deleted(generated[name]) for name in cdc.tracked if name in generated
        }
        rows = _versions(build.with_columns(rows, tracked), by, cdc)
    rows = build.where(rows, build.all_of([column(_LAST), call("not", column(DELETES))]))
    return build.with_columns(rows, generated)


def _unless_deleted(value: Expression) -> Expression:
    return call("when", call("not", column(DELETES)), value)


def _versions(rows: Relation, by: list[Expression], cdc: CdcPlan) -> Relation:
    """A run of events that agree on the tracked columns is one row, with the last values."""
    compared = [column(DELETES), *keys.comparables(cdc.events, cdc.tracked)]
    same = build.all_of(call("<=>", value, _over(call("lag", value), by)) for value in compared)
    rows = build.with_columns(rows, {_STARTS: call("not", same)})
    rows = build.with_columns(rows, {_RUN: _running_count(column(_STARTS), by)})
    ends = {
        START: _over(call("first", column(SEQUENCE)), [*by, column(_RUN)], running=True),
        END: _over(call("lead", column(SEQUENCE)), by),
    }
    own = cdc.events[SEQUENCE].dataType
    rows = build.with_columns(
        rows,
        {**ends, _LAST: call("coalesce", _over(call("lead", column(_STARTS)), by), literal(True))},
    )
    stored = {name: converted(column(name), own, cdc.events[name].dataType) for name in ends}
    return build.with_columns(rows, stored)


def _after_last(rows: Relation, truncates: Relation, cdc: CdcPlan) -> Relation:
    own = [*_sequence(column(SEQUENCE), cdc), *map(column, columns.ORIGIN)]
    names = [f"{columns.PREFIX}cut_{index}" for index in range(len(own))]
    cuts = build.select(truncates, map(build.alias, own, names))
    earlier = literal(False)
    for value, cut in reversed(list(zip(own, map(column, names), strict=True))):
        tie = build.all_of([call("<=>", value, cut), earlier])
        earlier = build.any_of([build.is_true(call("<", value, cut)), tie])
    return build.join(rows, cuts, "left_anti", earlier)


def _filled(value: Expression, data_type: DataType, by: Sequence[Expression]) -> Expression:
    """The latest value that is not NULL, field by field. A delete's own values do not count."""
    given = build.all_of([call("not", column(DELETES)), call("isnotnull", value)])
    if not isinstance(data_type, StructType):
        return _over(call("last", call("when", given, value), literal(True)), by, running=True)
    fields = [
        part
        for field in data_type
        for part in (
            literal(field.name),
            _filled(build.field(value, field.name), field.dataType, by),
        )
    ]
    return call(
        "when", call(">", _running_count(given, by), build.long(0)), call("named_struct", *fields)
    )


def _sequence(value: Expression, cdc: CdcPlan) -> list[Expression]:
    return _flattened(value, cdc.events[SEQUENCE].dataType)


def _flattened(value: Expression, data_type: DataType) -> list[Expression]:
    """A struct compares field by field."""
    if not isinstance(data_type, StructType):
        return [value]
    return [part for f in data_type for part in _flattened(build.field(value, f.name), f.dataType)]


def _running_count(condition: Expression, by: Sequence[Expression]) -> Expression:
    return _over(call("count", build.flag(condition)), by, running=True)


def _over(function: Expression, by: Sequence[Expression], *, running: bool = False) -> Expression:
    made = build.over(function, by, [build.ordered(column(PLACE))])
    if running:
        frame = made.window.frame_spec
        frame.frame_type = frame.FRAME_TYPE_ROW
        frame.lower.unbounded = frame.upper.current_row = True
    return made
