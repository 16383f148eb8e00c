"""Aggregates given as a dict, and the methods whose columns follow from the rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pyspark.sql.connect import functions as F
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.functions.builtin import _invoke_function, _to_col
from pyspark.sql.connect.group import GroupedData

from assay.errors import CodeError
from assay.logical.build import quote

_agg = GroupedData.agg
_MOST_VALUES = 10_000
_SYNONYMS = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}
_BITS = 0xFFFFFFFF


def agg(self: GroupedData, *exprs: Any) -> Any:
    if len(exprs) != 1 or not isinstance(exprs[0], dict):
        return _agg(self, *exprs)
    functions = {name: str(function).lower() for name, function in exprs[0].items()}
    calls = [
        _invoke_function(_SYNONYMS.get(functions[name], functions[name]), F.col(name))
        for name in _as_the_jvm_orders(list(functions))
    ]
    return _agg(self, *calls)


def agg_all(self: DataFrame, *exprs: Any) -> Any:
    return self.groupBy().agg(*exprs)


def pivot(self: GroupedData, pivot_col: Any, values: Any = None) -> GroupedData:
    """Without values it reads the rows at once, as Spark does."""
    if self._group_type != "groupby":
        raise CodeError("`pivot` can only follow `groupBy`, and only once.")
    key = self._df[pivot_col] if isinstance(pivot_col, str) else pivot_col
    values = _values_of(self._df, key) if values is None else list(values)
    if not values:
        return _NoCells(self._df, "groupby", self._grouping_cols)
    return GroupedData(self._df, "pivot", self._grouping_cols, key, values)


def crosstab(self: DataFrame, col1: str, col2: str) -> Any:
    first, second = (F.coalesce(F.col(it).cast("string"), F.lit("null")) for it in (col1, col2))
    groups: Any = self.groupBy(first.alias(f"{col1}_{col2}"))
    return groups.pivot(F.replace(second, F.lit("`"), F.lit(""))).count().fillna(0)


def transpose(self: DataFrame, indexColumn: Any = None) -> Any:  # noqa: N803
    index = F.col(quote(self.columns[0])) if indexColumn is None else _to_col(indexColumn)
    names = self.drop(index).columns
    rows = self.where(index.isNotNull()).select(index.alias("__index"), *map(quote, names))
    headings = _values_of(rows, F.col("__index"))
    if len(headings) != rows.count():
        raise CodeError("`transpose` finds a value twice in its index column.")
    cells: Any = rows.unpivot("__index", None, "key", "__value").groupBy("key")
    turned = cells.pivot("__index", headings).agg(F.first("__value"))
    return turned.orderBy(F.array_position(F.lit(names), F.col("key")))


class _NoCells(GroupedData):
    def agg(self, *exprs: Any) -> Any:
        return _agg(self, F.count("*").alias("__rows")).drop("__rows")

    def _numeric_agg(self, function: str, cols: Sequence[str]) -> Any:
        return self.agg()


def _values_of(rows: Any, key: Any) -> list[Any]:
    """As text, which names the columns, and which Spark casts back to the key's type."""
    values = rows.select(key.alias("value")).distinct().orderBy("value").limit(_MOST_VALUES + 1)
    found = [row[0] for row in values.select(F.col("value").cast("string")).collect()]
    if len(found) > _MOST_VALUES:
        raise CodeError(
            f"A pivot's column has more than {_MOST_VALUES:,} values.",
            hint="List the values that are wanted.",
        )
    return found


def _as_the_jvm_orders(names: list[str]) -> list[str]:
    """A dict becomes a Java map and then a Scala one. Code that renames the columns by position
    relies on their order."""
    if len(names) <= 4:
        return sorted(names, key=lambda name: (_hash(name) ^ _hash(name) >> 16) & 15)
    return _in_trie(names, 0)


def _in_trie(names: list[str], shift: int) -> list[str]:
    slots = defaultdict(list)
    for name in names:
        slots[_improved(_hash(name)) >> shift & 31].append(name)
    groups = sorted(slots.items(), key=lambda slot: (len(slot[1]) > 1, slot[0]))
    return [
        name
        for _, group in groups
        for name in (group if len(group) == 1 or shift > 32 else _in_trie(group, shift + 5))
    ]


def _hash(text: str) -> int:
    code = 0
    for unit in memoryview(text.encode("utf-16")[2:]).cast("H"):
        code = (31 * code + unit) & _BITS
    return code


def _improved(code: int) -> int:
    code = (code + ~(code << 9)) & _BITS
    code ^= code >> 14
    code = (code + (code << 4)) & _BITS
    return code ^ code >> 10
