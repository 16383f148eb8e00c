"""Drops a table. Its files stay for the retention, so that a restore can bring it back."""

import pyarrow as pa
import pyarrow.compute as pc

from assay.lake import inputs
from assay.lake.inputs import Landing
from assay.lake.journal.journal import Stamp
from assay.lake.lake import Lake
from assay.lake.state import TableState
from assay.lake.transaction import Draft
from assay.logical import columns


def drop(lake: Lake, stamp: Stamp, name: str) -> None:
    with lake.drafting(stamp) as draft:
        listed = inputs.read(draft.store, draft.tables[name])
        for heir in list(draft.tables.values()):
            if heir.name != name:
                _bequeath(draft, listed, heir)
        draft.dropped.add(name)
        lake.publish(draft)


def _bequeath(draft: Draft, listed: pa.Table, heir: TableState) -> None:
    """Rows that stem from the dropped table must still be able to name their source files."""
    spans = [file.span(columns.INPUT) for file in heir.files if columns.INPUT in file.low]
    if spans:
        low, high = min(low for low, _ in spans), max(high for _, high in spans)
        needed = listed.filter((pc.field("input") >= low) & (pc.field("input") <= high))
        landings = [Landing(**{**row, "source": ""}) for row in needed.to_pylist()]
        inputs.append(draft, heir.name, landings)
