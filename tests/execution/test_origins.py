"""Carrying origins through a query must not change its answer."""

import pytest

from sandbox import Sandbox, landing_table

QUERIES = {
    "struct_of_star": "t.select(F.to_json(F.struct('*')).alias('all'))",
    "hash_of_star": "t.withColumn('h', F.hash('*'))",
    "star_and_more": "t.select('*', F.lit(1).alias('one'))",
    "qualified_star": "aliased.select('a.*', 'b.name')",
    "other_sides_star": "aliased.select('b.*', 'a.n')",
    "by_frame": "t.join(d, t.k == d.k, 'left').select(t.k, t.n, d.name)",
    "by_frame_star": "t.join(d, t.k == d.k, 'left').select(t['*'], d.name)",
    "dropped_by_frame": "t.join(d, t.k == d.k).drop(d.k)",
    "static_on_left": "d.join(t, 'k', 'right')",
    "semi": "t.join(d, 'k', 'left_semi')",
    "anti": "t.join(d, 'k', 'left_anti')",
    "distinct": "t.select('k', 'x').distinct()",
    "distinct_structs": "t.select(F.struct('k', 'x').alias('s')).distinct()",
    "twice_deduplicated": "t.dropDuplicates(['k', 'x']).select('k').dropDuplicates()",
    "drop_any": "t.dropna()",
    "drop_all": "t.select('k', 'x').dropna(how='all')",
    "dotted": "t.select(F.col('k').alias('a.b'), 'x').dropna().fillna('?')",
    "fill": "t.fillna(-1)",
    "replace": "t.replace(1, 100)",
    "to_df": "t.withColumn('more', F.lit(0)).toDF('a', 'b', 'c', 'd')",
    "union": "t.withColumn('z', F.lit(1)).union(t.select('n', 'k', 'x', F.lit(2)))",
    "union_by_name": "t.select('n', 'k').unionByName(t.select('x', 'n'), allowMissingColumns=True)",
    "explode": "t.select('n', F.explode(F.array('k', 'k')).alias('e')).dropDuplicates(['n', 'e'])",
    "unpivot": "t.unpivot('k', ['n', 'x'], 'what', 'value')",
    "renamed": "t.withColumnRenamed('k', 'Key Name').drop('x')",
    "ranked": "t.dropDuplicates(['n']).withColumn('r', F.row_number().over(Window.orderBy('n')))",
    "limited": "t.orderBy('n').limit(2)",
    "total": "t.select(F.sum('n').alias('total'))",
    "having": "t.groupBy('k').count().where('count > 1')",
    "udf": "t.withColumn('u', F.udf(lambda k: k and k * 2)('k')).where('u IS NOT NULL')",
    "subquery": "spark.sql('SELECT * FROM raw WHERE n > (SELECT avg(n) FROM raw)')",
}
FRAMES = """
t = spark.{read}.table("raw")
d = spark.createDataFrame([("a", "first"), ("z", "last")], "k STRING, name STRING")
aliased = t.alias("a").join(d.alias("b"), F.col("a.k") == F.col("b.k"))
"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("origins"))
    tables = [f"@dlt.table\ndef {name}(): return {query}\n" for name, query in QUERIES.items()]
    box.pipeline(
        landing_table("n INT, k STRING, x DOUBLE"), FRAMES.format(read="readStream"), *tables
    )
    box.land("1.csv", "1,a,1.5", "2,a,1.5", "3,b,", "4,,", "5,b,NaN")
    box.run()
    return box


def test_each_table_equals_its_query(lake):
    scope = {"spark": lake.spark}
    exec("from pyspark.sql import Window, functions as F" + FRAMES.format(read="read"), scope)
    for name, query in QUERIES.items():
        stored, direct = lake.spark.table(name), eval(query, scope)
        assert stored.dtypes == direct.dtypes, name
        assert sorted(map(repr, stored.collect())) == sorted(map(repr, direct.collect())), name

    counts = {
        row[0]: row[1:]
        for row in lake.sql("""SELECT table_name, rows_in, rows_read, rows_written,
            rows_quarantined, rows_filtered FROM ledger()""")
    }
    assert counts["drop_any"] == (5, 5, 2, 0, 3)
    assert counts["anti"] == (5, 5, 3, 0, 2)
    assert counts["distinct"] == (5, 5, 4, 1, 0)
    assert counts["explode"] == (5, 10, 5, 5, 0)
    assert counts["having"] == (5, 3, 2, 0, 1)
    assert lake.sql("SELECT k, _origin.record FROM quarantine(twice_deduplicated)") == [
        ("a", 2),
        ("b", 5),
    ]
