"""Points: the sums of one key's rows in one period. A NULL key stands for the whole table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from assay.monitoring.charts.records import ROWS, Subject

KEY = "key"
PERIOD = "period"

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]


def no_points(subject: Subject) -> pa.Table:
    sums = dict.fromkeys(subject.sums(), pa.float64())
    return pa.schema({KEY: pa.string(), PERIOD: pa.int64(), **sums}).empty_table()


def summed(points: pa.Table, by: Sequence[str]) -> pa.Table:
    others = [name for name in points.column_names if name not in by]
    sums = points.group_by(by, use_threads=False).aggregate([(name, "sum") for name in others])
    return sums.rename_columns({f"{name}_sum": name for name in others}).select(points.column_names)


def totals_of(points: pa.Table) -> pa.Table:
    """One point for each period, oldest first."""
    totals = summed(points.drop_columns(KEY), [PERIOD]).sort_by(PERIOD)
    return totals.add_column(0, KEY, pa.nulls(totals.num_rows, pa.string()))


def open_period(totals: pa.Table) -> int:
    """The period that rows are arriving for. A few rows with a later time do not move it."""
    rows = totals[ROWS].to_numpy()
    # The size of the period that a typical row is in, which strays cannot lower.
    ranked = np.sort(rows)
    usual = ranked[np.searchsorted(np.cumsum(ranked), rows.sum() / 10)]
    periods = totals[PERIOD].to_numpy()
    return int(periods[rows >= usual / 20][-1])
