"""The vector functions."""

from pyspark.sql.types import ArrayType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import vectors
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value

RULES = Family()


@RULES.rule("vector_norm vector_normalize")
def norm(call: Call) -> Value:
    result = t.FLOAT if call.name == "vector_norm" else ArrayType(t.FLOAT)
    degree = (2.0,) if len(call.args) == 1 else ()
    return in_python(getattr(vectors, call.name), result, *call.args, given=degree)
