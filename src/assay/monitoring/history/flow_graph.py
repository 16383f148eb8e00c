"""The pipeline as a graph, with the rows that one update sent along each edge."""

from collections.abc import Mapping
from dataclasses import dataclass

from assay.lake.journal.journal import RowCounts
from assay.lake.state import TableState
from assay.logical import columns


@dataclass(frozen=True)
class FlowEdge:
    source: str
    target: str
    rows: int
    rejected: bool
    """The target reads the source's quarantine."""


def flow_edges(
    tables: Mapping[str, TableState], row_counts: Mapping[str, RowCounts]
) -> list[FlowEdge]:
    found = []
    for table in tables.values():
        keys = sorted({key for flow in table.flows.values() for key in flow.positions})
        for kind, _, name in (key.partition(":") for key in keys):
            if kind in ("table", columns.QUARANTINE) and name in tables:
                rejected, counts = kind == columns.QUARANTINE, row_counts.get(name)
                counts = counts if table.name in row_counts else None
                rows = (counts.quarantined if rejected else counts.written) if counts else 0
                found.append(FlowEdge(name, table.name, rows, rejected))
    return found
