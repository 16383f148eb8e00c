"""The call of a user's Python function, which Spark makes for each row."""

from collections.abc import Sequence

from pyspark.sql.connect import proto
from pyspark.sql.types import DataType
from pyspark.util import PythonEvalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.slow_path import for_each_row, for_python
from assay.engine.spark_compat.udfs.pickled import as_in_spark
from assay.engine.spark_compat.value import Value, lit
from assay.logical.tree import Expression


def users_call(
    written: proto.CommonInlineUserDefinedFunction,
    args: Sequence[Value],
    data_type: DataType,
    *,
    may_be_constant: bool,
) -> Value:
    """Sail would call it once for a whole batch if it found that no argument varies."""
    made = Expression()
    call = made.common_inline_user_defined_function
    call.CopyFrom(written)
    del call.arguments[:]
    keys = [it.named_argument_expression.key for it in written.arguments]
    parts = list(map(for_python, args))
    if not parts:
        call.deterministic = False
        if call.python_udf.eval_type != PythonEvalType.SQL_ARROW_BATCHED_UDF:
            # From the type hints of a method with no arguments, PySpark 4 infers an aggregate.
            call.python_udf.eval_type = PythonEvalType.SQL_BATCHED_UDF
    as_in_spark(call.python_udf, [it.type for it in args], keys, data_type)
    if not parts and call.python_udf.eval_type == PythonEvalType.SQL_SCALAR_ARROW_UDF:
        parts, keys, may_be_constant = [lit(0)], [""], True  # it tells the number of rows
    if parts and may_be_constant:
        at = next((at for at, it in enumerate(parts) if _is_simple(it.type)), 0)
        parts[at] = for_each_row(parts[at])
    for key, part in zip(keys, parts, strict=True):
        slot = call.arguments.add()
        if key:
            slot.named_argument_expression.key = key
        (slot.named_argument_expression.value if key else slot).CopyFrom(part.expr)
    return Value(made, data_type, parts, volatile=True)


def _is_simple(data_type: DataType) -> bool:
    return t.is_number(data_type) or data_type in (t.STRING, t.BOOLEAN, *t.MOMENTS)
