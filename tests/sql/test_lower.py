"""The shape of lowered plans, SQL inside DataFrame code, and mistakes."""

import subprocess
import sys

import pytest
from pyspark.sql.connect import functions as F
from pyspark.sql.connect.plan import SQL, SubqueryAlias

from assay.errors import CodeError, Place, UnknownColumnError, UnsupportedError, UpdateError
from assay.logical import build, tree
from assay.logical.tree import Relation
from assay.sql.lower import lower, lower_expression


def never(relation):
    raise AssertionError("the resolver was not needed")


def sql(text):
    made = Relation(sql={"query": text})
    tree.set_place(made, Place("p.sql", 10))
    return made


def kinds(relation):
    return [tree.kind(node) for node in tree.walk(relation)]


def source(text):
    return list(tree.walk(lower(sql(f"SELECT * FROM {text}"), never)))[-1]


def test_a_query_becomes_the_plan_of_dataframe_code():
    text = "SELECT k, sum(n) AS s FROM t WHERE n > 0 GROUP BY k HAVING s > 1 ORDER BY s LIMIT 5"
    expected = ["limit", "sort", "project", "filter", "aggregate", "filter", "read"]
    assert kinds(lower(sql(text), never)) == expected


def test_a_star_stays_a_star():
    plan = lower(sql("SELECT * FROM t QUALIFY rank() OVER (ORDER BY n) = 1"), never)
    assert kinds(plan) == ["drop", "filter", "project", "read"]
    assert plan.drop.input.filter.input.project.expressions[0] == build.star()


@pytest.mark.parametrize(
    ("text", "name", "streaming", "options"),
    [
        ("LIVE.`a b`", "`LIVE`.`a b`", False, {}),
        ("STREAM(LIVE.t) x", "`LIVE`.`t`", True, {}),
        ("stream t", "`t`", True, {}),
        ("STREAM('a.t')", "`a`.`t`", True, {}),
        ("stream", "`stream`", False, {}),
        ("STREAM t WITH (SKIPCHANGECOMMITS)", "`t`", True, {"skipChangeCommits": "true"}),
        ("STREAM(t) WITH (SKIPCHANGECOMMITS) AS x", "`t`", True, {"skipChangeCommits": "true"}),
        ("t VERSION AS OF 3 x", "`t`", False, {"versionAsOf": "3"}),
        ("t@v3", "`t`", False, {"versionAsOf": "3"}),
        ("t@20240102030405006", "`t`", False, {"timestampAsOf": "2024-01-02 03:04:05.006"}),
        ("t FOR TIMESTAMP AS OF '2024-01-02'", "`t`", False, {"timestampAsOf": "2024-01-02"}),
    ],
)
def test_tables(text, name, streaming, options):
    read = source(text).read
    found = (read.named_table.unparsed_identifier, read.is_streaming, read.named_table.options)
    assert found == (name, streaming, options)


@pytest.mark.parametrize(
    ("text", "form", "streaming", "options"),
    [
        (
            "read_files('/in', header => true, n => 2)",
            "read_files",
            0,
            {"header": "true", "n": "2"},
        ),
        ("STREAM read_files('/' || 'in', `a.b` => 'c')", "read_files", 1, {"a.b": "c"}),
        ("STREAM(READ_FILES('/in'))", "read_files", 1, {}),
        ("cloud_files('/in', 'csv')", "cloudFiles", 1, {"cloudFiles.format": "csv"}),
        (
            'cloud_files("/in", "csv", MAP("sep", "\\t"))',
            "cloudFiles",
            1,
            {"cloudFiles.format": "csv", "sep": "\t"},
        ),
        ("JSON.`/in`", "json", 0, {}),
        ("delta.`/in` VERSION AS OF 1", "delta", 0, {"versionAsOf": "1"}),
    ],
)
def test_files(text, form, streaming, options):
    read = source(text).read
    files = read.data_source
    assert (files.format, files.paths, files.options) == (form, ["/in"], options)
    assert read.is_streaming == streaming


def test_a_schema_and_a_broker_go_where_dataframe_code_puts_them():
    files = source("read_files('/in', schema => 'a INT')").read.data_source
    assert (files.schema, files.options) == ("a INT", {})
    kafka = source("read_kafka(bootstrapServers => 'b:1', subscribe => 't')").read.data_source
    assert kafka.format == "kafka"
    assert kafka.options == {"kafka.bootstrap.servers": "b:1", "subscribe": "t"}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("quarantine(a.t)", ["a.t"]),
        ("quarantine(`a.t`)", ["`a.t`"]),
        ("quarantine('a.t')", ["a.t"]),
        ("event_log(TABLE(t))", ["t"]),
        ("ledger()", []),
    ],
)
def test_the_records_of_assay(text, arguments):
    function = source(text).unresolved_table_valued_function
    assert function.function_name == text.partition("(")[0]
    assert [argument.literal.string for argument in function.arguments] == arguments


@pytest.mark.parametrize(
    "text",
    [
        "STREAM(t) WATERMARK at DELAY OF INTERVAL 3 MINUTES x",
        "STREAM t AS x WATERMARK x.at DELAY OF INTERVAL '3 minutes'",
        "STREAM t WATERMARK timestamp(raw) AS at DELAY OF INTERVAL '3' MINUTE AS x",
    ],
)
def test_watermarks(text):
    mark = lower(sql(f"SELECT * FROM {text}"), never).project.input.with_watermark
    assert (mark.event_time, mark.delay_threshold) == ("at", "3 minutes")


@pytest.mark.parametrize("text", ["current_date", "CURRENT_TIMESTAMP", "now()", "current_date()"])
def test_the_clock_is_a_function(text):
    assert lower_expression(text) == build.call(text.lower().removesuffix("()"))


def test_reads_and_columns_know_their_line():
    plan = lower(sql("SELECT\n  a\nFROM\n  t"), never)
    assert tree.place_of(plan.project.expressions[0]) == Place("p.sql", 11)
    assert tree.place_of(plan.project.input) == Place("p.sql", 13)


def test_sql_inside_dataframe_code(database):
    t = database.table("t").where("id IN (SELECT id FROM u)")
    frame = t.selectExpr("* EXCEPT (k)", "n * 2 twice").withColumn("odd", F.expr("id % 2 = 1"))
    frame = frame.select("*", t.id.cast("long").alias("again"))
    assert database.run(frame.orderBy(F.expr("-id"))) == (
        ["id", "n", "twice", "odd", "again"],
        [(3, 30, 60, True, 3), (1, 10, 20, True, 1)],
    )


def test_plan_ids_stay_and_the_input_is_not_changed(database):
    plan = database.plan(database.table("t").where("id > 1").select(F.col("n").cast("bigint")))
    before, lowered = tree.copy(plan), lower(plan, never)
    ids = [[node.common.plan_id for node in tree.walk(each)] for each in (plan, lowered)]
    assert (plan, ids[0]) == (before, ids[1])
    assert lowered.project.expressions[0].cast.type.HasField("long")


def test_parameters_and_dataframes_given_to_sql(database):
    def run(*arguments):
        return database.run(SQL(*arguments).plan(database.engine.spark.client))[1]

    assert run("SELECT ? - ?, '?'", [F.lit(5), F.expr("1 + 1")]) == [(3, "?")]
    named = {"name": F.lit("u"), "v": F.lit("' OR true --")}
    assert run("SELECT :v FROM IDENTIFIER(:name) LIMIT 1", None, named) == [("' OR true --",)]
    view = SubqueryAlias(database.table("t").where("n = 30")._plan, "_view_1")
    assert run("SELECT a.id FROM _view_1 a JOIN _view_1 USING (k)", None, None, [view]) == [(3,)]


def test_a_plan_with_no_sql_does_not_load_the_parser():
    code = """
import sys
from assay.logical import build, tree
from assay.sql import lower
from assay.sql.declarations import parse as statements
cast = tree.Expression(cast={"type_str": "int"})
lower.lower(build.select(tree.Relation(), [cast]), None)
sys.exit("sqlglot" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_long_generated_conditions(database):
    condition = " OR ".join(f"id = {number}" for number in range(4, 300))
    assert database.run(f"SELECT id FROM t WHERE {condition}")[1] == [(4,)]


def test_a_scalar_subquery_with_two_rows_fails(database):
    with pytest.raises(UpdateError, match="more than one row"):
        database.run("SELECT (SELECT n FROM t WHERE t.k = x.k) AS n FROM t x")


@pytest.mark.parametrize(
    ("text", "error", "says"),
    [
        ("\nINSERT INTO t SELECT 1", CodeError, "Only queries .* `INSERT`"),
        ("SELECT 1;\nDROP TABLE t", CodeError, "syntax error at `DROP TABLE t`"),
        ("SELECT id,\nFROM t", CodeError, "at `FROM t`: expected an expression"),
        ("SELECT id FROM t\nWHERE", CodeError, "after .*WHERE`: expected an expression"),
        ("SELECT id FROM t\nWHERE id = 1 and2", CodeError, "at `and2`"),
        ("SELECT\nCASE WHEN true 2 END", CodeError, "expected `THEN`"),
        ("SELECT\nCAST(1 AS INTT)", CodeError, "Did you mean `INT`"),
        ("SELECT\nDATE '2023-02-29'", CodeError, "not a valid DATE"),
        ("SELECT\n128Y", CodeError, "does not fit"),
        ("SELECT\nINTERVAL 1 MONTH 1 DAY", CodeError, "cannot mix"),
        ("SELECT\n:missing", CodeError, "`:missing` has no value"),
        ("SELECT k,\nn FROM t GROUP BY k", CodeError, "`n` is neither in GROUP BY"),
        ("SELECT k FROM t\nORDER BY 2", CodeError, "no position 2"),
        ("SELECT\nsum(n) OVER w FROM t", CodeError, "`w` is not defined"),
        ("\nSELECT DISTINCT k FROM t ORDER BY n", CodeError, "only be ordered by"),
        ("SELECT\n* EXCEPT (idd) FROM t", UnknownColumnError, "Did you mean `id`"),
        ("SELECT\n* EXCEPT (s.c) FROM docs", UnknownColumnError, "`s.c`"),
        ("SELECT * FROM\nread_file('/in')", UnsupportedError, "Did you mean `read_files`"),
        ("SELECT * FROM\nread_files(k)", UnsupportedError, "computed value"),
        ("SELECT * FROM t\nTABLESAMPLE (1 PERCENT)", UnsupportedError, "TABLESAMPLE"),
        ("SELECT * FROM\nSTREAM(SELECT 1)", UnsupportedError, "STREAM on a query"),
        ("SELECT k\nCOLLATE UTF8_LCASE FROM t", UnsupportedError, "COLLATE"),
        ("SELECT DISTINCT ON\n(k) id FROM t", UnsupportedError, "DISTINCT ON"),
        ("WITH RECURSIVE r AS (\nSELECT 1) SELECT 1", UnsupportedError, "RECURSIVE"),
        ("WITH r AS (\nSELECT uuid()) SELECT 1 FROM r, r b", UnsupportedError, "random values"),
        ("SELECT\nlag(n, 2) IGNORE NULLS OVER (ORDER BY n) FROM t", UnsupportedError, "offset"),
        ("FROM t\n|> WHERE true", UnsupportedError, "pipe"),
    ],
)
def test_mistakes_name_their_line(database, text, error, says):
    with pytest.raises(error, match=says) as raised:
        database.lower(sql(text))
    assert raised.value.place == Place("p.sql", 11)


@pytest.mark.parametrize(
    ("text", "says"),
    [("", "expected an expression"), ("a b", "operator is missing"), ("(SELECT 1)", "subquery")],
)
def test_mistakes_in_an_expectation(text, says):
    with pytest.raises(CodeError, match=says) as raised:
        lower_expression(text, Place("p.py", 3))
    assert raised.value.place == Place("p.py", 3)


def test_a_json_path_in_select_expr_names_its_column(database):
    frame = database.table("docs").where("id = 1").selectExpr("raw:n")
    assert database.run(frame) == (["n"], [("5",)])


def test_a_window_over_a_range_of_dates_is_named_as_it_was_written(database):
    window = "ORDER BY d ASC NULLS FIRST RANGE BETWEEN 1 PRECEDING AND CURRENT ROW"
    names, _ = database.run(f"SELECT sum(1) OVER ({window}) FROM (SELECT DATE '2024-01-01' AS d)")
    assert names == [f"sum(1) OVER ({window})"]
