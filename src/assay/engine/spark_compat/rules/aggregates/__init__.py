"""Aggregates and window functions. Each aggregate also runs over a window."""

from assay.engine.spark_compat.call import Family
from assay.engine.spark_compat.rules.aggregates import (
    collect,
    counts,
    extremes,
    neighbours,
    percentiles,
    sketches,
    statistics,
    sums,
)

RULES = Family(
    (name, rule)
    for module in (
        collect,
        counts,
        extremes,
        neighbours,
        percentiles,
        sketches,
        statistics,
        sums,
    )
    for name, rule in module.RULES.items()
)
