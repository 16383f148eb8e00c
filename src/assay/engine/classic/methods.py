"""Puts the classic methods in place."""

import dis
import sys
from functools import cache
from typing import Any

from pyspark.sql.connect.dataframe import DataFrame

from assay.engine.classic import columns, groups, missing_values, statistics
from assay.patches import pyspark as patches
from assay.patches.patch import Patch

_find_column = DataFrame.__getattr__
_DOTS = {dis.opmap.get(name) for name in ("LOAD_ATTR", "LOAD_METHOD")}


def _attribute(self: DataFrame, name: str) -> Any:
    """`hasattr(df, "x")` must look at the columns. `df.x` leaves that to the query's analysis."""
    asking = sys._getframe(1)
    if asking.f_code.co_code[asking.f_lasti] not in _DOTS and name not in self.columns:
        raise AttributeError(f"There is no column `{name}`.")
    return _find_column(self, name)


_METHODS: dict[Patch, dict[str, Any]] = {
    patches.CLASSIC_OPERAND: {"enum_to_value": columns.operand},
    patches.CLASSIC_LITERAL: {"_infer_type": staticmethod(columns.literal_type)},
    patches.CLASSIC_FRAME: {
        "__getattr__": _attribute,
        "agg": groups.agg_all,
        "approxQuantile": statistics.approx_quantile,
        "corr": statistics.corr,
        "cov": statistics.cov,
        "crosstab": groups.crosstab,
        "describe": statistics.describe,
        "dropna": missing_values.dropna,
        "fillna": missing_values.fillna,
        "freqItems": statistics.frequent_items,
        "replace": missing_values.replace,
        "sampleBy": statistics.sample_by,
        "summary": statistics.summary,
        "transpose": groups.transpose,
    },
    patches.CLASSIC_GROUPS: {"agg": groups.agg, "pivot": groups.pivot},
}


@cache
def use_classic_methods() -> None:
    for patch, methods in _METHODS.items():
        patch.apply(methods)
