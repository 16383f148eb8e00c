"""`describe`, `summary` and `df.stat`, as the aggregates that Spark computes for them."""

import math
import random
from collections.abc import Mapping
from functools import reduce
from typing import Any

from pyspark.sql.connect import functions as F
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.functions.builtin import _to_col
from pyspark.sql.types import NumericType, StringType

from assay.errors import CodeError

_DESCRIBED = ("count", "mean", "stddev", "min", "max")
_SUMMARIZED = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
_OF_VALUES = ("count", "count_distinct", "approx_count_distinct", "min", "max")


def describe(self: DataFrame, *cols: Any) -> Any:
    names = [name for given in cols for name in ([given] if isinstance(given, str) else given)]
    return (self.select(*names) if names else self).summary(*_DESCRIBED)


def summary(self: DataFrame, *statistics: Any) -> Any:
    names = [name for it in statistics for name in ([it] if isinstance(it, str) else it)]
    names = names or list(_SUMMARIZED)
    fields = {
        f"c{at}": field
        for at, field in enumerate(self.schema)
        if isinstance(field.dataType, NumericType | StringType)
    }
    lines = [
        F.struct(
            F.lit(name).alias("summary"),
            *(_statistic(name, key, it.dataType).alias(key) for key, it in fields.items()),
        )
        for name in names
    ]
    rows = self.toDF(*(f"c{at}" for at in range(len(self.columns))))
    totals = rows.agg(F.count("*"), F.array(*lines).alias("lines"))
    return totals.select(F.inline("lines")).toDF("summary", *(it.name for it in fields.values()))


def _statistic(name: str, column: str, data_type: object) -> Any:
    value = number = F.col(column)
    if isinstance(data_type, StringType):
        number = value.try_cast("double")
    if name.lower() in _OF_VALUES:
        found = getattr(F, name.lower())(value)
    elif name.lower() in ("mean", "stddev"):
        found = getattr(F, name.lower())(number)
    elif (
        name.endswith("%") and name[:-1].replace(".", "", 1).isdecimal() and float(name[:-1]) <= 100
    ):
        found = F.percentile_approx(number, float(name[:-1]) / 100)
    else:
        raise CodeError(f"`summary` does not support the statistic `{name}`.")
    return found.cast("string")


def corr(self: DataFrame, col1: str, col2: str, method: str | None = None) -> Any:
    if method not in (None, "", "pearson"):
        raise CodeError(f"`corr` does not support the method `{method}`.")
    found = self.agg(F.corr(*_as_doubles(self, col1, col2, zeros=True))).collect()[0][0]
    return math.nan if found is None else found


def cov(self: DataFrame, col1: str, col2: str) -> Any:
    found = self.agg(F.covar_samp(*_as_doubles(self, col1, col2, zeros=True))).collect()[0][0]
    return 0.0 if found is None else found


def approx_quantile(self: DataFrame, col: Any, probabilities: Any, relativeError: float) -> Any:  # noqa: N803
    """The exact quantiles, which are within any error."""
    numbers = _as_doubles(self, *([col] if isinstance(col, str) else col), zeros=False)
    shares = [float(share) for share in probabilities]
    if relativeError < 0 or not all(0 <= share <= 1 for share in shares):
        raise CodeError("`approxQuantile` takes probabilities from 0 to 1, and an error from 0 up.")
    quantiles = (F.percentile_approx(F.when(~F.isnan(it), it), shares) for it in numbers)
    found = [list(each or ()) for each in self.agg(*quantiles).collect()[0]]
    return found[0] if isinstance(col, str) else found


def _as_doubles(rows: DataFrame, *names: str, zeros: bool) -> list[Any]:
    for field in rows.select(*names).schema:
        if not isinstance(field.dataType, NumericType):
            raise CodeError(f"Column `{field.name}` is not a number.")
    numbers = [F.col(name).cast("double") for name in names]
    return [F.coalesce(it, F.lit(0.0)) for it in numbers] if zeros else numbers


def frequent_items(self: DataFrame, cols: Any, support: float | None = None) -> Any:
    """As in Spark, the most frequent `1 / support` values, of which some may be rarer than that."""

    def of(name: str) -> Any:
        counts = self.groupBy(F.col(name).alias("item")).count()
        most = counts.orderBy(F.desc("count")).limit(int(1 / (support or 0.01)))
        items = F.transform(F.collect_list(F.struct("item")), lambda it: it["item"])
        return most.agg(items.alias(f"{name}_freqItems"))

    return reduce(DataFrame.crossJoin, map(of, cols))


def sample_by(self: DataFrame, col: Any, fractions: Mapping[Any, float], seed: Any = None) -> Any:
    if not all(0 <= share <= 1 for share in fractions.values()):
        raise CodeError("`sampleBy` takes fractions from 0 to 1.")
    shares = [F.when(_to_col(col).eqNullSafe(key), float(it)) for key, it in fractions.items()]
    draw = F.rand(random.getrandbits(31) if seed is None else seed)
    return self.where(draw < F.coalesce(*shares, F.lit(0.0)))
