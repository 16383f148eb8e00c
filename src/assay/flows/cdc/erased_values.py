"""Takes erased values out of a history that was made from snapshots.

Such a history cannot be made again, and origins do not tell all that fed it: a delete has none,
nor has an aggregate's row, and a joined row has only one side's.
"""

from dataclasses import replace

from pyspark.sql.types import StructType

from assay.execution.context import Work
from assay.execution.removal import Selection, take_out
from assay.flows.cdc import scd
from assay.flows.cdc.apply import apply_changes
from assay.flows.cdc.events import stored_capture
from assay.lake.erased import erased_list
from assay.lake.state import DataFile
from assay.logical import build, columns, keys
from assay.logical.build import alias, call, column, literal
from assay.logical.columns import DELETES, SEQUENCE
from assay.logical.keys import HASH
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CapturePlan
from assay.pipeline.records import Capture, Dataset

_LAST = columns.PREFIX + "last"


def snapshot_capture(dataset: Dataset) -> Capture | None:
    captures = (flow.capture for flow in dataset.flows)
    return next((one for one in captures if one and one.sequence_by is None), None)


def forget_erased(work: Work) -> None:
    """Called once the snapshot without the erased rows has been applied."""
    name = work.table.name
    erasures = [one for one in work.draft.base.unfinished_erasures() if name in one.tables]
    if not erasures or not (capture := _capture(work)):
        return
    key = _key(capture)
    origins = erased_list.origins(work.draft.store, erasures).select(columns.ORIGIN)
    listed = work.spool(build.local(origins, columns.with_hidden(StructType(), columns.ORIGIN)))
    own = Selection(
        listed=listed.rows, names=columns.ORIGIN, values=[column(n) for n in columns.ORIGIN]
    )
    gone = take_out(work, columns.EVENTS, own)
    # Where a key has changed for no reason that origins show, its past was fed by the rows too.
    is_new = call("==", column(columns.ENTRY), build.long(work.draft.number))
    explained = _listed(work, work.rows_of(gone, columns.EVENTS), key)
    unexplained = keys.not_matching(build.where(_events(work), is_new), [key], explained, [HASH])
    fed = Selection(call("not", is_new), _listed(work, unexplained, key), [HASH], [key])
    _settle(work, capture, gone + take_out(work, columns.EVENTS, fed))


def forget_up_to(work: Work, named: Relation) -> None:
    """Take out these events. Their keys' earlier ones go too, or they would span the gap."""
    if not (capture := _capture(work)):
        return
    key = _key(capture)
    last = build.aggregate(named, [alias(key, HASH)], [alias(call("max", column(SEQUENCE)), _LAST)])
    until = [call("==", key, column(HASH)), call("<=", column(SEQUENCE), column(_LAST))]
    going = build.join(_events(work), last, "left_semi", build.all_of(until))
    event = build.hashed([key, column(SEQUENCE)])
    selection = Selection(listed=_listed(work, going, event), names=[HASH], values=[event])
    _settle(work, capture, take_out(work, columns.EVENTS, selection))


def _capture(work: Work) -> CapturePlan | None:
    compiled = work.compiled
    taking = snapshot_capture(compiled.dataset)
    if not taking or not work.table.files_of(columns.EVENTS):
        return None
    capture = compiled.capture or stored_capture(taking, work.table, compiled.generated)
    work.compiled = replace(compiled, capture=capture)
    return capture


def _settle(work: Work, capture: CapturePlan, gone: list[DataFile]) -> None:
    """A key that has only deletes left goes too."""
    key = _key(capture)
    living = _listed(work, build.where(_events(work), call("not", column(DELETES))), key)
    bare = _listed(work, keys.not_matching(_events(work), [key], living, [HASH]), key)
    gone += take_out(work, columns.EVENTS, Selection(listed=bare, names=[HASH], values=[key]))
    work.delivered, work.retracted, work.cleared = [], gone, False
    apply_changes(work, capture, literal(False))


def _key(capture: CapturePlan) -> Expression:
    return build.hashed(scd.key_values(capture))


def _events(work: Work) -> Relation:
    return work.rows_of(work.table.files_of(columns.EVENTS), columns.EVENTS)


def _listed(work: Work, rows: Relation, value: Expression) -> Relation:
    return work.spool(build.select(rows, [alias(value, HASH)])).rows
