"""`df.columns` and `df.schema` in a long loop, from the answer for an earlier DataFrame."""

from functools import cache
from typing import Any

from pyspark.sql.connect import plan as steps
from pyspark.sql.connect import proto
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.types import StructType

from assay.engine.session.size_limits import steps_of
from assay.logical import build
from assay.logical.long.limits import SHORT
from assay.logical.long.schemas import NEAR, columns_above
from assay.logical.tree import Relation
from assay.patches import pyspark as patches


@cache
def remember_columns() -> None:
    """For the rest of the process. An answer is kept only until a later step has its own."""
    whole = vars(DataFrame)["_schema"].fget

    def schema(self: Any) -> StructType:
        if self._cached_schema is None and steps_of(self._plan)[0] > SHORT:
            self._cached_schema = _from_earlier(self._plan, self._session.client)
            self._plan._assay_schema = whole(self)
        found: StructType = whole(self)
        return found

    def columns(self: Any) -> list[str]:
        self._plan._assay_names = _names(self._plan, NEAR) or schema(self).names
        return list(self._plan._assay_names)

    patches.FRAME_SCHEMA.apply({"_schema": property(schema), "columns": property(columns)})


def _from_earlier(step: Any, client: Any) -> StructType | None:
    def ask(top: Relation) -> StructType:
        schema: StructType = client.schema(proto.Plan(root=top))
        return schema

    earlier = step
    for _ in range(NEAR):
        if (earlier := earlier._child) is None:
            break
        if known := vars(earlier).pop("_assay_schema", None):
            rows = build.stand_in(known.json(), earlier._plan_id)
            with patches.LONG_PLAN.applied({"plan": lambda _, rows=rows: rows}, earlier):
                top = step.plan(client)
            return columns_above(top, ask)
    return None


def _names(step: Any, levels: int) -> list[str] | None:
    """Without the engine, for the steps whose names are plain. A mistake in one shows later."""
    if not levels or steps_of(step)[0] <= SHORT:
        return None
    if known := getattr(step, "_assay_names", None):
        return list(known)
    if not isinstance(step, steps.WithColumns | steps.Filter):
        return None
    if (names := _names(step._child, levels - 1)) and isinstance(step, steps.WithColumns):
        given = {name.lower(): name for name in step._columnNames}
        old = list(map(str.lower, names))
        names = [given.get(key, name) for key, name in zip(old, names, strict=True)]
        names += (name for key, name in given.items() if key not in old)
    return names
