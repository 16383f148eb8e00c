"""`display`, for a terminal."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType, NumericType

from assay.logical.build import quote
from assay.monitoring.rows.value_text import for_terminal
from assay.project.secrets import redact

_ROWS = 20
_LETTERS = 60
_SUMMARY = """column string, type string, missing bigint, distinct bigint,
    min string, max string, mean double"""


def display(value: Any = None, *args: Any, summary: bool = False, **kwargs: Any) -> None:
    if not isinstance(value, DataFrame):
        print(redact("\n".join(map(str, value if isinstance(value, list) else [value]))))
    elif summary:
        _show(_summary(value), len(value.columns))
    else:
        _show(value, _ROWS)


def _show(rows: Any, most: int) -> None:
    print(for_terminal(rows._show_string(most, _LETTERS)))


def _summary(rows: DataFrame) -> DataFrame:
    """A line for each column, as Fabric gives."""
    fields = list(rows.schema)
    names = [f"c{index}" for index in range(len(fields))]
    nothing, measures = F.max(F.lit(None).cast("string")), []
    for name, field in zip(names, fields, strict=True):
        value, plain = F.col(quote(name)), isinstance(field.dataType, AtomicType)
        measures += [
            F.count_if(value.isNull()),
            F.count_distinct(value) if plain else nothing,
            *(limit(value).cast("string") if plain else nothing for limit in (F.min, F.max)),
            F.avg(value.cast("double")) if isinstance(field.dataType, NumericType) else nothing,
        ]
    [found] = rows.toDF(*names).agg(*(m.alias(f"m{i}") for i, m in enumerate(measures))).collect()
    lines = [
        (field.name, field.dataType.simpleString(), *found[index * 5 : index * 5 + 5])
        for index, field in enumerate(fields)
    ]
    return rows.sparkSession.createDataFrame(lines, _SUMMARY)
