"""Every DataFrame method, and every kind of relation and expression, is compared with Spark.

`methods.txt` has the queries, and `methods.jsonl` the answers of classic Spark. ASSAY_RECORD=1 with
the `spark` tests records them again.
"""

import json
import os
import re
from pathlib import Path

import pytest
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
from pyspark.sql.connect.group import GroupedData
from pyspark.sql.connect.tvf import TableValuedFunction

from assay.engine.engine import Engine
from assay.engine.spark_compat.analysis import analyzer, compared
from assay.logical import tree
from differential.answers import AssaysAnswers, SparksAnswers
from differential.oracle import oracle  # noqa: F401

FILE = Path(__file__).with_name("methods.txt")
RECORD = FILE.with_suffix(".jsonl")
QUERIES = [line for line in FILE.read_text().splitlines() if line and not line.startswith("#")]
BEFORE = """
a = t.where('id < 8').select('id', 'qty', 'x', 'flag', 'pair', 'nums')
b = t.where('id < 6').select((t.id * 2).alias('id'), 'word')
one = lambda *values: spark.range(1).select(F.lit(repr(values)).alias('value'))
"""
REFUSED = {
    "asTable": "F.udtf(type('It', (), {'eval': id}), returnType='n int')(a.asTable())",
    "checkpoint": "a.checkpoint()",
    "collations": "spark.tvf.collations()",
    "localCheckpoint": "a.localCheckpoint()",
    "nearestByJoin": "a.nearestByJoin(b, a.id - b.id, 1, 'exact', 'distance')",
    "observe": "a.observe('seen', F.count('id'))",
    "python_worker_logs": "spark.tvf.python_worker_logs()",
    "sql_keywords": "spark.tvf.sql_keywords()",
}
# The planner answers these, and its own tests check them.
PLANNED = """applyInPandasWithState createGlobalTempView createOrReplaceGlobalTempView
createOrReplaceTempView createTempView dropDuplicatesWithinWatermark isStreaming mergeInto
metadataColumn registerTempTable transformWithState transformWithStateInPandas withWatermark write
writeStream writeTo"""
# These tell of the engine, or show or hand on the rows of a query without changing them.
NO_ANSWER = """apply executionInfo explain foreach foreachPartition inputFiles isLocal is_cached
pandas_api plot printSchema sameSemantics semanticHash show sparkSession storageLevel toJSON
toPandas to_plan"""


def essence(answer):
    return {key: value for key, value in answer.items() if key != "message"}


@pytest.fixture(scope="module")
def assay(tmp_path_factory):
    engine = Engine()
    yield AssaysAnswers(engine, tmp_path_factory.mktemp("sample"))
    engine.close()


def test_the_answers_are_sparks_and_reach_all_that_is_listed(assay, monkeypatch):
    options, kinds, analyzed = set(), set(), analyzer._frame_of

    def noting(plan, context):
        for node in tree.walk(plan):
            options.update((tree.kind(node), it.name) for it, _ in tree.body(node).ListFields())
            kinds.update(map(tree.kind, tree.walk_expressions(node)))
        return analyzed(plan, context)

    monkeypatch.setattr(analyzer, "_frame_of", noting)
    answers = {query: essence(assay.to_query(BEFORE + query)) for query in QUERIES}

    assert answers == dict(map(json.loads, RECORD.read_text().splitlines()))
    listed = {(kind, option) for kind, each in compared.RELATIONS.items() for option in each}
    assert listed - options == {("local_relation", "data")}  # the analysis sees a stand-in
    assert compared.EXPRESSIONS - kinds == set()


def test_a_column_of_rows_is_not_taken_from_their_totals(assay):
    """Classic Spark calls this ambiguous. Taking the totals' key would make the filter true."""
    joined = "g = a.groupBy('id').count()\na.drop('x').drop('pair').crossJoin(g)"
    answer = assay.to_query(f"{BEFORE}{joined}.where(a.id == g.id).select(a.id, 'count')")
    assert answer["rows"] == [[at, 1] for at in range(8)]


def test_every_method_is_compared_or_refused():
    homes = DataFrame, GroupedData, Column, DataFrameNaFunctions, DataFrameStatFunctions
    methods = {it for home in (*homes, TableValuedFunction) for it in dir(home) if it[0] != "_"}
    called = set(re.findall(r"(?<!\bF)\.(\w+)", "\n".join(QUERIES)))
    assert methods - called == {*REFUSED, *PLANNED.split(), *NO_ANSWER.split()}


@pytest.mark.parametrize("method", REFUSED)
def test_a_refusal_names_the_method(assay, method):
    answer = assay.to_query(BEFORE + REFUSED[method])
    assert answer["error"] == "refused"
    assert method.lower().removeprefix("local") in answer["message"].lower()


@pytest.mark.spark
def test_the_record_is_what_spark_answers(oracle, tmp_path):  # noqa: F811
    spark = SparksAnswers(oracle, tmp_path)
    answers = {query: spark.to_query(BEFORE + query) for query in QUERIES}
    lines = [json.dumps((it, essence(answers[it])), separators=(",", ":")) for it in QUERIES]
    if os.environ.get("ASSAY_RECORD"):
        RECORD.write_text("\n".join(lines) + "\n")
    assert {query: it for query, it in answers.items() if it.get("error") == "invalid"} == {}
    assert lines == RECORD.read_text().splitlines()
