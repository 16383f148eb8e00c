import pytest
from pyspark.sql import functions as F
from pyspark.util import PythonEvalType

from assay.logical import build, driving_path
from assay.logical.tree import Expression, Relation


@pytest.mark.parametrize("kind", [name for name in vars(PythonEvalType) if "GROUPED_AGG" in name])
def test_a_select_of_any_python_aggregate_is_not_row_wise(kind):
    call = Expression()
    call.common_inline_user_defined_function.python_udf.eval_type = getattr(PythonEvalType, kind)
    assert driving_path.below(build.select(Relation(), [call])) == []


def test_a_random_filter_keeps_an_and_that_is_called_by_name(box):
    box.pipeline("")
    rows = box.spark.range(4)
    condition = F.call_function("and", F.rand() < 2, rows.id > 2)
    assert [row.id for row in rows.where(condition).collect()] == [3]
