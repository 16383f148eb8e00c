"""Sketches and bitmaps, which Sail makes."""

from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rules.aggregates.frames import refuse_distances
from assay.engine.spark_compat.value import Value

RULES = Family()


@RULES.rule(
    "bitmap_and_agg bitmap_construct_agg bitmap_or_agg count_min_sketch histogram_numeric "
    "hll_sketch_agg hll_union_agg theta_intersection_agg theta_sketch_agg theta_union_agg"
)
def refuse_moving_frames(call: Call) -> Value:
    """Sail can take no row back out of a sketch, and gives none at all for an empty frame."""
    refuse_distances(call)
    if call.distinct and call.name in ("count_min_sketch", "histogram_numeric"):  # it is ignored
        raise call.refusal("with DISTINCT", "Select the distinct values in a subquery.")
    return call.native()
