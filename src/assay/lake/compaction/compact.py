"""Compacts a lake's small files."""

from assay.lake.compaction.bin_packing import merge
from assay.lake.journal.journal import Stamp
from assay.lake.lake import Lake


def compact(lake: Lake, stamp: Stamp, fewest: int = 2) -> int:
    """Call it while writing. Returns how many files fewer there are.

    Only sets of `fewest` small files or more are merged. A caller that compacts often should
    raise that, or it will write the same rows again each time.
    """
    saved = 0
    for name in list(lake.snapshot.tables):
        with lake.begin(stamp) as transaction:
            saved += merge(transaction, name, transaction.tables[name].files, fewest)
            transaction.rearranged.add(name)
            lake.publish(transaction)
    return saved
