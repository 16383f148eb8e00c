"""After a sort, `applyInPandas` gets each group's rows in that order. Sail mixes them up."""

import inspect
import pickle
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.util import PythonEvalType

from assay.logical import build

POSITION = "__assay_position"


def sorting_first(call: proto.CommonInlineUserDefinedFunction) -> None:
    """Changes the call, so that it takes the column POSITION too and sorts by it."""
    function = call.python_udf
    ordered = _Ordered(function.command, function.eval_type)
    result = proto_schema_to_pyspark_data_type(function.output_type)
    function.command = pickle.dumps((partial(_for_group, ordered), result))
    call.arguments.append(build.column(POSITION))


@dataclass(frozen=True)
class _Ordered:
    command: bytes
    eval_type: int

    @cached_property
    def _function(self) -> Any:
        return pickle.loads(self.command)[0]

    def __call__(self, key: Any, rows: Any) -> Any:
        takes_key = len(inspect.getfullargspec(self._function).args) == 2
        return self._function(*[key] * takes_key, self._sorted(rows))

    def _sorted(self, rows: Any) -> Any:
        if self.eval_type == PythonEvalType.SQL_GROUPED_MAP_ARROW_UDF:
            return _sorted_table(rows)
        if self.eval_type == PythonEvalType.SQL_GROUPED_MAP_ARROW_ITER_UDF:
            return iter(_sorted_table(pa.Table.from_batches(rows)).to_batches())
        if self.eval_type == PythonEvalType.SQL_GROUPED_MAP_PANDAS_UDF:
            return _sorted_frame(rows)
        import pandas as pd

        return iter([_sorted_frame(pd.concat(rows))])


def _for_group(ordered: _Ordered, key: Any, rows: Any) -> Any:
    """PySpark counts the parameters, and would take `self` for one."""
    return ordered(key, rows)


def _sorted_table(rows: pa.Table) -> pa.Table:
    return rows.sort_by(POSITION).drop_columns(POSITION)


def _sorted_frame(rows: Any) -> Any:
    return rows.sort_values(POSITION, ignore_index=True).drop(columns=POSITION)
