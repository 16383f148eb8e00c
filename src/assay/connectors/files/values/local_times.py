"""Places a column of local times in a zone. Arrow knows no summer time after 2037."""

import numpy as np
import pyarrow as pa

from assay.engine.spark_compat.rowwise import moments
from assay.engine.spark_compat.rowwise.moments import DAY

_LAST_DAY = 2**63 // DAY - 2


def in_zone(local: pa.Array, zone_name: str) -> pa.Array:
    """NULL for a time that a change of clocks skips. One that occurs twice is the earlier."""
    if zone_name == "UTC":
        return local
    zone = moments.required_zone(zone_name)
    clocks = local.cast(pa.int64()).fill_null(0).to_numpy()
    absent = local.is_null().to_numpy(zero_copy_only=False) | (abs(clocks // DAY) > _LAST_DAY)
    days, day_of = np.unique(clocks // DAY, return_inverse=True)
    midnights = [day * DAY for day in days.tolist()]
    opening, closing = (
        np.array([it + end - moments.instant_of(it + end, zone) for it in midnights], np.int64)
        for end in (0, DAY)
    )
    instants = clocks - opening[day_of]
    for row in np.flatnonzero((opening != closing)[day_of] & ~absent):
        instants[row] = moments.instant_of(int(clocks[row]), zone)
        absent[row] = moments.is_skipped(int(clocks[row]), zone)
    return pa.array(instants, pa.timestamp("us", "UTC"), mask=absent)
