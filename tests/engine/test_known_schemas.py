from contextlib import closing

import pytest
from pyspark.sql.connect import functions as F

from assay.engine.engine import Engine
from assay.logical.dataframes import plan_of


@pytest.fixture
def own_engine(monkeypatch):
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    with closing(Engine()) as engine:
        yield engine


def test_the_same_code_is_analyzed_once_and_each_side_of_a_join_keeps_its_type(own_engine):
    def type_of(side):
        sides = [own_engine.spark.range(1).withColumn("x", F.lit(one)) for one in (1, "a")]
        plan = plan_of(sides[0].join(sides[1], "id").select(sides[side]["x"]))
        return own_engine.schema(plan)[0].dataType.simpleString()

    assert [type_of(0), type_of(1)] == ["int", "string"]
    own_engine._analyze = None
    assert [type_of(0), type_of(1)] == ["int", "string"]


def test_a_function_that_is_registered_again_has_its_new_type(box):
    box.pipeline()
    for kind in ("int", "string"):
        box.spark.udf.register("same", lambda value: value, kind)
        assert box.spark.sql("SELECT same(id) AS x FROM range(1)").dtypes == [("x", kind)]
