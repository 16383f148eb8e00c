"""Each term of the ledger is counted on its own, in a way that agrees with the query."""

import re

import pytest

from assay.execution import expectations
from assay.execution.dropped_rows import queries
from assay.logical import build
from sandbox import Sandbox, landing_table

ORDERS = ("1,a,10", "2,a,20", "3,b,30", "4,x,40", "5,,50", "6,c,60")
"""The customers `x` and NULL are unknown. `b` is listed twice, and `c`'s region is unknown."""
FRAMES = """
import os, tempfile

def given(rows, schema):
    return spark.createDataFrame(rows, schema)

@dlt.table
def customers():
    return given([("a", "n"), ("b", "n"), ("b", "s"), ("c", "?"), ("z", "s")], "k STRING, r STRING")

@dlt.table
def regions():
    return given([("n", "North"), ("s", "South")], "r STRING, region STRING")

def every_other(name):
    '''Passes every other call, so that a second pass would answer otherwise.'''
    path = os.path.join(FOLDER, name)
    def passes(_):
        with open(path, "ab", buffering=0) as calls:
            calls.write(b".")
            return calls.tell() % 2 == 0
    return F.udf(passes, "boolean")

o, c, r = spark.readStream.table("orders"), spark.table("customers"), spark.table("regions")
same = F.udf(lambda k: k)
spark.udf.register("is_odd", lambda n: n % 2 == 1, "boolean")
"""

# The query, and its rows written, filtered and unmatched.
JOINS = {
    "using": ("o.join(c, 'k')", (5, 0, 2)),
    "on": ("o.join(c, o.k == c.k).drop(c.k)", (5, 0, 2)),
    "stream_on_right": ("c.join(o, 'k')", (5, 0, 2)),
    "outer": ("o.join(c, 'k', 'left').where('n > 10')", (6, 1, 0)),
    "semi": ("o.join(c, 'k', 'left_semi')", (4, 2, 2)),
    "anti": ("o.join(c, 'k', 'left_anti')", (2, 4, 0)),
    "chain": ("o.join(c, 'k').join(r, 'r')", (4, 0, 3)),
    "both_pairs_lost": ("o.join(c, 'k').join(r.where('r = \"?\"'), 'r')", (0, 0, 6)),
    "one_pair_lost": (
        "sql('SELECT id FROM orders JOIN customers USING (k)"
        ' WHERE r IN (SELECT r FROM regions WHERE r = "n")\')',
        (3, 2, 3),
    ),
    "between_filters": ("o.where('id <> 4').join(c, 'k').where('r = \"n\"')", (3, 3, 1)),
    "as_many_as_before": ("o.where('id IN (3, 4)').join(c, 'k')", (2, 4, 1)),
    "all_match": (
        "o.withColumn('r', F.lit('n')).join(r, 'r').join(r.select('r'), 'r').join(r, 'r', 'semi')",
        (6, 0, 0),
    ),
    "many_filters": (
        "o.where('id > 1').withColumn('m', o.n * 2).where('m > 0')"
        ".where('k <> \"x\"').select('id', (o.n + 1).alias('n')).where('n < 60')",
        (2, 4, 0),
    ),
    "not_in": ("sql('SELECT id FROM orders WHERE k NOT IN (SELECT k FROM customers)')", (1, 5, 0)),
    "cross_by_frame": ("(j := o.crossJoin(r)).where(j.n == F.length(j.region) * 2)", (2, 0, 5)),
    "cross": ("o.crossJoin(c).where('n > 10').where(o.k == c.k).select('id')", (4, 1, 2)),
    "no_keys": ("o.join(r, o.n < F.length(r.region) * 5).select('id')", (4, 0, 4)),
    "comma": ("sql('SELECT id FROM orders o, customers c WHERE o.k = c.k AND n > 10')", (4, 1, 2)),
    "comma_out_of_order": (
        "sql('SELECT id FROM orders o, regions r, customers c WHERE c.r = r.r AND c.k = o.k')",
        (4, 0, 3),
    ),
    "comma_under_outer": (
        "sql('SELECT id FROM orders o, customers c LEFT JOIN regions r ON c.r = r.r"
        " WHERE o.k = c.k')",
        (5, 0, 2),
    ),
    "threshold": (
        "sql('SELECT id FROM orders, (SELECT avg(n) m FROM orders) WHERE n > m')",
        (3, 3, 0),
    ),
    "in_subquery": (
        "sql('SELECT id FROM orders WHERE n > 10 AND k IN (SELECT k FROM customers)')",
        (3, 3, 2),
    ),
    "correlated": (
        "sql('SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM customers c WHERE c.k = o.k)')",
        (4, 2, 2),
    ),
    "ranked": (
        "sql('SELECT id FROM orders JOIN customers USING (k)"
        " QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) = 1')",
        (3, 2, 2),
    ),
    "under_union": (
        "sql('SELECT k FROM orders JOIN customers USING (k) UNION SELECT r FROM regions')",
        (5, 0, 2),
    ),
    "aggregated": ("o.join(c, 'k').groupBy('r').count()", (3, 0, 0)),
    "python_key": ("o.withColumn('k', same('k')).join(c, 'k')", (5, 0, 2)),
    "python_in_condition": ("o.join(c, same(o.k) == c.k).select('id', c.k)", (5, 0, 2)),
    "python_after_using": ("o.join(c, 'k').where('is_odd(id)').select(o['*'], c.r)", (3, 2, 2)),
    "python_after_on": ("o.join(c, o.k == c.k).where('is_odd(id)').drop(c.k)", (3, 2, 2)),
    "python_in_sql": (
        "sql('SELECT o.*, c.r FROM orders o, customers c WHERE o.k = c.k AND is_odd(o.id)')",
        (3, 2, 2),
    ),
}
# `f` is a function that passes every other call. Then come rows written and filtered, and calls.
FUNCTIONS = {
    "called_once": ("o.where(f('id'))", (3, 3, 6)),
    "by_column": ("o.withColumn('ok', f('id')).where('ok').where('ok IS NOT NULL')", (3, 3, 6)),
    "after_the_rest": ("o.where(f('id') & (o.id > 2)).select(o.id)", (2, 4, 4)),
    "not_needed": ("o.withColumn('ok', f('id')).where('id > 2')", (4, 2, 4)),
    "spared": ("o.withColumn('ok', f('id')).where('id > 2').where('ok')", (2, 4, 4)),
    "then_dropna": ("o.select('id', F.when(f('id'), 1).alias('ok')).dropna()", (3, 3, 6)),
    "then_distinct": (
        "o.alias('t').where(f('id')).dropDuplicates(['id']).select('t.*')",
        (3, 3, 6),
    ),
    "bare_null": ("o.withColumn('x', F.lit(None)).where(f('id')).drop('x')", (3, 3, 6)),
    "twice": ("o.where(f('id')).select('id').where('id > 0').where(~f('id'))", (2, 4, 9)),
}


def declared(name, query):
    return f"""
        @dlt.table
        def {name}():
            sql, f = spark.sql, every_other({name!r})
            return {query}
    """


def terms(box, columns="rows_written, rows_filtered, rows_unmatched", update=1):
    rows = box.sql(f"SELECT table_name, {columns} FROM ledger() WHERE update_id = {update}")
    return {name: tuple(counts) for name, *counts in rows}


def shop(box, queries):
    tables = [declared(name, query) for name, query in queries.items()]
    orders = landing_table("id INT, k STRING, n INT", "orders")
    box.pipeline(f"FOLDER = {str(box.root)!r}", orders, FRAMES, *tables)
    box.land("1.csv", *ORDERS)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("ledger"))
    queries = {name: query for name, (query, _) in (JOINS | FUNCTIONS).items()}
    shop(
        box,
        queries
        | {"random": "o.select(F.explode(F.sequence('id', F.lit(99)))).where('rand() < .5')"},
    )
    return box, box.run().said


def test_joins_count_the_rows_that_they_lose(ran):
    box, said = ran
    counted = terms(box)
    assert {name: counted[name] for name in JOINS} == {name: t for name, (_, t) in JOINS.items()}
    assert "not counted" not in said
    assert box.sql("SELECT * FROM python_after_on") == [
        (1, "a", 10, "n"),
        (3, "b", 30, "n"),
        (3, "b", 30, "s"),
    ]


def test_a_function_that_filters_is_asked_once_for_each_row(ran):
    box, _ = ran
    counted = terms(box, "rows_written, rows_filtered")
    found = {name: (*counted[name], (box.root / name).stat().st_size) for name in FUNCTIONS}
    assert found == {name: wanted for name, (_, wanted) in FUNCTIONS.items()}
    assert sum(counted["random"]) == sum(100 - id for id in range(1, 7))


def test_the_summary_names_the_join_and_a_key_that_the_journal_does_not_keep(ran):
    box, said = ran
    assert re.search(
        r"chain: the join with regions at \S*py:\d+ left 1 row unmatched, such as r = \?\.",
        said,
    )
    assert re.search(
        r"correlated: the join with customers .*left 2 rows unmatched, such as k = x", said
    )
    assert "left 1 row unmatched (2 of the pairs that earlier joins made), such as r = ?" in said
    entries = [path.read_text() for path in box.root.rglob("journal/0*.json")]
    assert any('"unmatched":3' in entry for entry in entries)
    assert not any("example" in entry for entry in entries)


def test_a_later_update_counts_only_what_it_computes(box):
    shop(box, {name: JOINS[name][0] for name in ("using", "comma", "ranked")})
    box.run()
    box.land("2.csv", "7,y,70")
    said = box.run().said
    counted = terms(box, "mode, rows_in, rows_unmatched", update=2)
    assert counted["using"] == ("append", 1, 1)
    assert counted["comma"] == counted["ranked"] == ("incremental", 1, 1)
    assert said.count("such as k = y.") == 3


def test_no_count_goes_through_pairs_that_the_query_never_makes(box, monkeypatch):
    monkeypatch.setattr(queries, "FREE_PAIRS", 0)
    box.write(
        "pipeline.sql",
        """
        CREATE MATERIALIZED VIEW n AS SELECT id, id % 2 AS k FROM range(20000);
        CREATE MATERIALIZED VIEW commas AS SELECT a.id FROM n a, n b, n c
          WHERE a.id = c.id AND b.id = c.id + 1 AND a.k = 0;
        CREATE MATERIALIZED VIEW keyed_above AS SELECT x FROM (
          SELECT a.id x, b.id y, c.id z FROM n a, n b, n c) WHERE x = y AND y = z;
        CREATE MATERIALIZED VIEW few_keys AS SELECT a.id
          FROM n a JOIN n b ON a.k = b.k JOIN n c ON b.k = c.k WHERE a.id = 1 AND b.id = 1;
        """,
    )
    said = box.run().said
    counted = terms(box)
    assert counted["commas"] == (10000, 9999, 1)
    assert counted["keyed_above"] == (20000, 0, 0)
    assert counted["few_keys"] == (10000, 0, 0)
    assert sorted(re.findall(r"(\w+): some .* would cost more", said)) == [
        "few_keys",
        "keyed_above",
    ]


def test_a_query_that_cannot_be_staged_runs_as_it_is_and_says_so(box):
    shop(box, {"top": "spark.table('orders').orderBy(F.desc('n')).where('is_odd(id)').limit(1)"})
    assert "top: some filtered or unmatched rows are not counted" in box.run().said
    assert box.sql("SELECT id FROM top") == [(5,)]


def test_nothing_is_published_if_a_row_goes_missing(box, monkeypatch):
    """The fault is put where rows are written, and only the counts can show it."""
    checked = expectations._checked

    def losing_one(work, flow, rows, checks):
        if work.compiled.name.endswith("odd"):
            third = build.call("==", build.column("id"), build.literal(3))
            rows = build.where(rows, build.call("not", third))
        return checked(work, flow, rows, checks)

    monkeypatch.setattr(expectations, "_checked", losing_one)
    shop(box, {"odd": "o.where('is_odd(id)')"})
    said = box.run(code=1).said
    assert "6 rows were read, but 2 written, 0 quarantined and 3 filtered" in said
    assert "odd" not in terms(box)


SCRIPT = """
def fresh(name):
    spark.sql(f"CREATE TABLE {name} AS SELECT id, id % 3 AS k, 0 AS n FROM range(6)")

spark.sql("CREATE TABLE given AS SELECT id FROM VALUES (0), (1), (2), (8), (9) AS t(id)")
fresh("merged")
spark.sql('''
    MERGE INTO merged t USING given s ON t.k = s.id AND t.id < 5
    WHEN MATCHED AND s.id = 0 THEN UPDATE SET n = 1
    WHEN MATCHED AND s.id = 1 THEN DELETE
    WHEN NOT MATCHED AND s.id = 8 THEN INSERT (id) VALUES (s.id)
    WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = 2''').show()
fresh("joined")
spark.sql('''
    MERGE INTO joined t USING (SELECT id FROM given JOIN range(2) USING (id)) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET n = 1''')

def every_other(_):
    with open(CALLS, "ab", buffering=0) as calls:
        calls.write(b".")
        return calls.tell() % 2 == 0

spark.udf.register("every_other", every_other, "boolean")
fresh("edited")
spark.sql("UPDATE edited SET n = 1 WHERE every_other(id)")
fresh("wavering")
spark.sql('''
    MERGE INTO wavering t USING given s ON t.id = s.id + 9
    WHEN NOT MATCHED AND every_other(s.id) THEN INSERT (id) VALUES (s.id)''')
"""


def test_a_scripts_changes_count_each_term(box):
    calls = box.root / "calls"
    box.write("job.py", f"CALLS = {str(calls)!r}" + SCRIPT)
    said = box.assay("exec", "job.py", code=1).said
    counted = terms(box, "rows_read, rows_written, rows_filtered, rows_removed, rows_unmatched")
    # Each table begins with 6 rows. One source row updates two, and one row has no source.
    assert counted["merged"] == (6 + 7, 6 + 4, 3, 5, 0)
    assert counted["joined"] == (6 + 2, 6 + 2, 0, 2, 3)
    assert counted["edited"] == (6 + 3, 6 + 3, 0, 3, 0)
    assert box.sql("SELECT count(DISTINCT id), sum(n) FROM edited") == [(6, 3)]
    # The function answers otherwise when the rows that were passed over are counted.
    assert "The rows do not balance" in said
    assert counted["wavering"] == (6, 6, 0, 0, 0)


def test_a_restore_counts_what_it_puts_back_and_what_it_takes_out(box):
    shop(box, {"latest": "spark.table('orders').agg(F.max('id').alias('id'))", "copy": "o"})
    box.run()
    box.land("2.csv", "7,y,70")
    box.run()
    box.assay("restore", "--update", 1)
    counted = terms(box, "rows_read, rows_written, rows_removed", update=3)
    assert counted == {"latest": (1, 1, 1), "copy": (0, 0, 1)}
