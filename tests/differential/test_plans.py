"""Sail's optimizer changes no answer: generated queries give the rows that DuckDB gives.

ASSAY_PLANS sets how many there are, and ASSAY_DIFFERENTIAL_SEED which ones.
"""

import os
from collections import Counter
from itertools import islice

import duckdb
import pyarrow.parquet as pq
import pytest

from assay.engine.spark_compat.second_plan import in_stages
from assay.errors import AssayError, UnsupportedError
from assay.logical.dataframes import plan_of
from differential import plans
from differential.session import session_on

COUNT = int(os.environ.get("ASSAY_PLANS", "100"))
SEED = int(os.environ.get("ASSAY_DIFFERENTIAL_SEED", "1"))


def differences(engine, folder, seed):
    """For each query that is not refused, None or how the answers differ."""
    spark, duck = session_on(engine), duckdb.connect()
    duck.execute("PRAGMA disable_optimizer")
    for name, table in plans.tables(seed).items():
        pq.write_table(table, file := folder / f"{name}.parquet")
        spark.read.schema("x LONG, y LONG, z LONG").parquet(str(file)).createTempView(name)
        duck.from_arrow(table).create(name)
    for query in plans.queries(seed):
        theirs = Counter(duck.execute(query).fetchall())
        try:
            rows = engine.collect(spark.bound(plan_of(spark.sql(query))))
        except UnsupportedError:
            continue
        except AssayError as error:
            yield f"{query}\n    {error}"
        else:
            ours = Counter(tuple(row.values()) for row in rows.to_pylist())
            yield None if ours == theirs else f"{query}\n    {theirs - ours} / {ours - theirs}"


@pytest.mark.slow
def test_the_rows_are_duckdbs(engine, tmp_path):
    assert [it for it in islice(differences(engine, tmp_path, SEED), COUNT) if it] == []


@pytest.mark.slow
def test_the_second_plan_gives_the_same_rows(engine, tmp_path, monkeypatch):
    with_spark_semantics = engine.with_spark_semantics
    monkeypatch.setattr(
        engine,
        "with_spark_semantics",
        lambda plan: in_stages(with_spark_semantics(plan), engine._ask_schema),
    )
    assert [it for it in islice(differences(engine, tmp_path, SEED), COUNT // 2) if it] == []
