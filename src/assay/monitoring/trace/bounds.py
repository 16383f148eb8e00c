"""Bounds the input rows that can lie behind the chosen rows, so that a trace reads few files."""

from collections.abc import Sequence
from datetime import timedelta

from dateutil.parser import isoparse
from pyspark.sql import types as T

from assay.execution.context import Materialized
from assay.lake.change_feed import Bounds
from assay.lake.parquet.footers import as_bound
from assay.lake.state import Bound
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.scans import Scan
from assay.logical.tree import Expression
from assay.monitoring.lineage import Lineage
from assay.pipeline.compiled import CompiledFlow, FlowKind

_TIMES = T.TimestampType | T.TimestampNTZType | T.DateType
_EXACT = _TIMES | T.StringType | T.IntegralType


def key_bounds(
    flow: CompiledFlow, lineage: Sequence[Lineage], scan: Scan, chosen: Materialized
) -> Bounds:
    """Rows of other groups can be skipped only if each group is computed independently."""
    once = [one.key for one in flow.inputs].count(scan.key) == 1
    if flow.shape.kind is not FlowKind.INCREMENTAL or scan not in flow.shape.driving or not once:
        return {}
    if flow.shape.refresh_key and flow.shape.refresh_key.deduplicates:
        return {}
    bounds: dict[str, tuple[Bound, Bound]] = {}
    for made, own in zip(lineage, flow.schema, strict=True):
        is_window = isinstance(own.dataType, T.StructType)
        is_time = is_window or isinstance(own.dataType, _TIMES)
        name = columns.CLOSES if is_window else own.name
        known = chosen.bounds(name).get(name)
        for (key, source), distance in made.near.items():
            if key != scan.key or known is None:
                continue
            source_type = scan.schema[source].dataType
            if not distance and source_type == own.dataType and isinstance(source_type, _EXACT):
                bounds[source] = known
            elif distance and is_time and isinstance(source_type, T.TimestampType):
                low, high = _moved(known[0], -distance), _moved(known[1], distance)
                if low and high:
                    bounds[source] = (low, high)
    return bounds


def within(bounds: Bounds, schema: T.StructType) -> Expression:
    terms = []
    for name, ends in bounds.items():
        data_type = schema[name].dataType
        if isinstance(data_type, _EXACT):
            low, high = (_value(end, data_type) for end in ends)
            terms += [call(">=", column(name), low), call("<=", column(name), high)]
    return build.all_of(terms)


def _value(bound: Bound, data_type: T.DataType) -> Expression:
    if isinstance(data_type, T.TimestampType):
        return literal(isoparse(f"{bound}Z"))
    return build.cast(literal(bound), data_type)


def _moved(time: Bound, by: timedelta) -> Bound | None:
    try:
        return as_bound(isoparse(str(time)) + by)
    except OverflowError:
        return None
