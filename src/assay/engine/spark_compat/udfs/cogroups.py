"""`cogroup`, as one grouping of the rows of both sides.

Sail's own fails on a NULL in any column, and does not pair up NULL keys.
"""

import inspect
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.conversion import ArrowBatchTransformer, PandasToArrowConversion
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType
from pyspark.util import PythonEvalType

from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Frame, stored_names
from assay.engine.spark_compat.analysis.name_scope import NameScope
from assay.engine.spark_compat.analysis.nodes import INPUT, Node
from assay.errors import CodeError
from assay.logical import build
from assay.logical.tree import Expression, Relation

_SIDE, _ZONE = "side", "zone"


def cogroup(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    given = body.co_group_map
    keys = given.input_grouping_expressions, given.other_grouping_expressions
    if len(keys[0]) != len(keys[1]):
        raise CodeError("The two sides of `cogroup` must be grouped by as many keys.")
    left, right = (_side(at, inputs, keys[at], context) for at in (0, 1))
    both = Relation()
    both.set_op.CopyFrom(build.union([INPUT, INPUT]).subquery_alias.input.set_op)
    made = build.above("group_map", INPUT)
    made.group_map.grouping_expressions.extend(build.column(f"k{n}") for n in range(len(keys[0])))
    made.group_map.func.CopyFrom(_for_groups(given.func, inputs, len(keys[0])))
    listed = left.body.project.expressions
    made.group_map.func.arguments.extend(build.column(it.alias.name[0]) for it in listed)
    schema = proto_schema_to_pyspark_data_type(given.func.python_udf.output_type)
    assert isinstance(schema, StructType)
    columns = context.attributes(schema.names)
    grouped = Node(made, [Node(both, [left, right])])
    return Frame(Node(build.renamed(INPUT, stored_names(columns)), [grouped]), columns)


def _side(at: int, inputs: Sequence[Frame], keys: Sequence[Expression], context: Analysis) -> Node:
    """Its keys and columns, and NULL for those of the other side."""
    scope = NameScope(inputs[at], context)
    values = {_SIDE: build.literal(at), _ZONE: build.call("current_timezone")}
    values |= {f"k{n}": scope.resolve(key) for n, key in enumerate(keys)}
    for side, frame in enumerate(inputs):
        for n, column in enumerate(frame.columns):
            values[f"c{side}_{n}"] = column.value if side == at else build.literal(None)
    return scope.node.select(map(build.alias, values.values(), values))


def _for_groups(
    written: proto.CommonInlineUserDefinedFunction, inputs: Sequence[Frame], keys: int
) -> proto.CommonInlineUserDefinedFunction:
    made = proto.CommonInlineUserDefinedFunction()
    made.CopyFrom(written)
    function = made.python_udf
    names = [[column.name for column in frame.columns] for frame in inputs]
    in_pandas = function.eval_type == PythonEvalType.SQL_COGROUPED_MAP_PANDAS_UDF
    paired = _Paired(function.command, names, keys, in_pandas)
    result = proto_schema_to_pyspark_data_type(function.output_type)
    function.command = pickle.dumps((partial(_for_group, paired), result))
    function.eval_type = PythonEvalType.SQL_GROUPED_MAP_ARROW_UDF
    return made


@dataclass(frozen=True)
class _Paired:
    command: bytes
    names: Sequence[Sequence[str]]
    keys: int
    in_pandas: bool

    @cached_property
    def _loaded(self) -> tuple[Any, StructType]:
        function, schema = pickle.loads(self.command)
        return function, schema

    def __call__(self, rows: pa.Table) -> pa.Table:
        function, schema = self._loaded
        key = rows.select([f"k{n}" for n in range(self.keys)]).slice(0, 1)
        sides = [self._rows_of(at, rows) for at in (0, 1)]
        takes_key = len(inspect.getfullargspec(function).args) == 3
        if not self.in_pandas:
            return function(*[tuple(it[0] for it in key.columns)] * takes_key, *sides)
        zone = rows[_ZONE][0].as_py()
        first = tuple(it[0] for _, it in _as_pandas(key, zone).items()) if self.keys else ()
        result = function(*[first] * takes_key, *(_as_pandas(it, zone) for it in sides))
        return _as_arrow(result, schema, zone)

    def _rows_of(self, at: int, rows: pa.Table) -> pa.Table:
        own = rows.select([f"c{at}_{n}" for n in range(len(self.names[at]))])
        return own.filter(pc.equal(rows[_SIDE], at)).rename_columns(self.names[at])


def _for_group(paired: _Paired, rows: pa.Table) -> pa.Table:
    """PySpark counts the parameters, and would take `self` for the key's."""
    return paired(rows)


def _as_pandas(rows: pa.Table, zone: str) -> Any:
    import pandas as pd

    schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
    # A side with no rows has no batch, which PySpark cannot convert.
    batch = pa.record_batch([it.combine_chunks() for it in rows.columns], rows.schema.names)
    return pd.concat(ArrowBatchTransformer.to_pandas(batch, zone, schema), axis=1)


def _as_arrow(result: Any, schema: StructType, zone: str) -> pa.Table:
    from pyspark.worker import verify_pandas_result

    verify_pandas_result(result, schema, True, False)  # type: ignore[no-untyped-call]
    if result.empty:
        return to_arrow_schema(schema, timezone="UTC").empty_table()
    batch = PandasToArrowConversion.convert(
        result, schema, timezone=zone, arrow_cast=True, assign_cols_by_name=True
    )
    return pa.Table.from_batches([batch])
