"""Turns a snapshot into change events, by setting it against the target's current rows."""

from assay.execution.context import Work
from assay.execution.expectations import deliver
from assay.execution.origins import DUPLICATE, rank_duplicates
from assay.execution.query import FlowRun
from assay.flows.cdc import scd
from assay.flows.cdc.events import END, START
from assay.logical import build, columns, keys
from assay.logical.build import call, column, literal
from assay.logical.columns import DELETES, SEQUENCE, TRUNCATES
from assay.logical.conversion import converted
from assay.logical.keys import HASH
from assay.logical.schemas import visible_schema
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CapturePlan, CompiledFlow

_ROW = columns.PREFIX + "row"


def version_of(work: Work, flow: CompiledFlow) -> Expression:
    return literal(work.now if flow.version is None else flow.version)


def deliver_snapshot(run: FlowRun, capture: CapturePlan) -> None:
    """Keys whose rows are as the target has them count as filtered."""
    work, schema = run.work, run.flow.schema
    tracer, with_rows = run.counting_tracer(rank_duplicates), run.binder(run.whole)
    rows = with_rows(tracer.trace(run.plan))
    snapshot = work.spool(build.with_columns(rows, {SEQUENCE: version_of(work, run.flow)}))
    run.count_unmatched(tracer, with_rows, snapshot.count)
    given = {field.name.lower(): field for field in schema}
    stored = {
        wanted.name: converted(column(own.name), own.dataType, wanted.dataType)
        for wanted in work.compiled.schema
        if (own := given.get(wanted.name.lower())) and wanted.name not in (START, END)
    }
    current = _hashed(_current(run, capture), capture, list(stored))
    theirs = _hashed(build.with_columns(snapshot.rows, stored), capture, list(stored))
    differing = work.spool(
        build.select(keys.not_matching(theirs, [column(_ROW)], current, [_ROW]), [HASH])
    )
    key = [
        build.hashed([keys.comparable(stored[k], capture.events[k].dataType) for k in capture.keys])
    ]
    missing = keys.not_matching(current, [column(HASH)], theirs, [HASH])
    deletes = work.spool(_deletes(run, capture, missing))
    work.tally.rows_in += snapshot.count
    work.tally.read += snapshot.count + deletes.count
    work.tally.filtered += work.engine.count(
        keys.not_matching(snapshot.rows, key, differing.rows, [HASH])
    )
    deliver(work, run.flow, keys.matching(snapshot.rows, key, differing.rows, [HASH]), schema)
    if deletes.count:
        deliver(work, run.flow, deletes.rows, visible_schema(work.engine.schema(deletes.rows)))


def _current(run: FlowRun, capture: CapturePlan) -> Relation:
    rows = run.work.rows_of(run.work.table.files_of())
    return rows if capture.scd_type == 1 else build.where(rows, call("isnull", column(END)))


def _hashed(rows: Relation, capture: CapturePlan, names: list[str]) -> Relation:
    whole = keys.exact_hash(keys.comparables(capture.events, names))
    return build.with_columns(rows, {HASH: build.hashed(scd.key_values(capture)), _ROW: whole})


def _deletes(run: FlowRun, capture: CapturePlan, missing: Relation) -> Relation:
    values = {
        SEQUENCE: version_of(run.work, run.flow),
        DELETES: literal(True),
        TRUNCATES: literal(False),
        **{name: build.null(columns.TYPES[name]) for name in columns.CARRIED},
        DUPLICATE: build.flag(literal(False)),
    }
    return build.with_columns(build.select(missing, capture.keys), values)
