"""Queries with their columns and rows, over the tables in conftest.py.

`spark_answers.txt` holds what Spark gives for the SQL text itself. `databricks_answers.txt` holds
forms that Spark cannot run on these tables, with the answers that their definitions call for.
"""

import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from assay.engine.engine import Engine
from real_spark import spark_url  # noqa: F401


def read(name):
    for block in Path(__file__).with_name(name).read_text(encoding="utf-8").strip().split("\n\n"):
        query, names, rows = block.split("\n  ")
        order, _, rows = rows.partition(" order ")
        values = eval(f"{names}, {rows}", {"datetime": datetime, "Decimal": Decimal})
        yield pytest.param(query, order == "in", values, id=query[:70])


SPARK = list(read("spark_answers.txt"))
ALL = [*SPARK, *read("databricks_answers.txt")]


def arranged(answer, in_order):
    names, rows = answer
    return names, rows if in_order else sorted(rows, key=repr)


@pytest.mark.parametrize(("query", "in_order", "expected"), ALL)
def test_the_lowered_plan_on_sail(database, query, in_order, expected):
    assert arranged(database.run(query), in_order) == expected


@pytest.fixture(scope="module")
def on_spark(database, spark_url):  # noqa: F811
    engine = Engine(url=spark_url)
    yield type(database)(engine)
    engine.close()


@pytest.mark.spark
@pytest.mark.parametrize(("query", "in_order", "expected"), ALL)
def test_the_lowered_plan_on_spark(on_spark, query, in_order, expected):
    assert arranged(on_spark.run(query), in_order) == expected


@pytest.mark.spark
@pytest.mark.parametrize(("query", "in_order", "expected"), SPARK)
def test_the_answers_are_sparks_own(on_spark, query, in_order, expected):
    assert arranged(on_spark.run_as_text(query), in_order) == expected
