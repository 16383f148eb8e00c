"""Long code gives its answer, and what Sail is given stays in proportion. bench/ has the times."""

import operator
from functools import reduce

import pytest
from pyspark.sql import functions as F
from pyspark.sql.connect import proto
from pyspark.sql.types import ByteType, StructType

from assay.errors import UnsupportedError
from assay.execution.lost_values import _measured
from assay.flows.incremental.changed_rows import changed_rows
from assay.logical import build, tree
from assay.logical.dataframes import expression_of, plan_of
from assay.logical.long.limits import MOST_CALLS, MOST_STEPS, SHORT
from assay.logical.lossy_casts import lossy_casts
from assay.logical.scans import Scan, scans_in
from sandbox import Sandbox, landing_table


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("long"))
    box.pipeline()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        yield box.spark


@pytest.fixture
def rows(spark):
    return spark.createDataFrame([(1,), (2,)], "n int")


def looped(rows, times, step):
    return reduce(step, range(times), rows)


def column(frame, name):
    return sorted(row[name] for row in frame.collect())


def for_sail(frame):
    spark = frame.sparkSession
    return spark.client._engine.with_spark_semantics(spark.bound(plan_of(frame)))


def depth(plan):
    return 1 + max(map(depth, tree.inputs(plan)), default=0)


def test_steps_that_do_not_need_each_other_become_one(rows, spark):
    made = looped(rows, 60, lambda it, i: it.withColumn(f"c{i}", it.n + i))
    made = looped(made, 20, lambda it, i: it.select("*", F.lit(i).alias(f"s{i}")))
    made = looped(made, 20, lambda it, i: it.filter(F.col("n") != -i))
    made = looped(made, 20, lambda it, i: it.withColumnRenamed(f"c{i}", f"d{i}"))
    made = looped(made, 20, lambda it, i: it.drop(f"s{i}"))
    assert depth(spark.bound(plan_of(made))) == 6
    assert made.columns == ["n", *(f"{'d' if i < 20 else 'c'}{i}" for i in range(60))]
    assert sorted(map(tuple, made.collect())) == [(n, *range(n, n + 60)) for n in (1, 2)]


def test_a_step_stays_if_a_later_one_needs_it(rows):
    padded = looped(rows, SHORT, lambda it, i: it.withColumn(f"c{i}", F.lit(i)))
    early = padded.withColumn("a", F.col("n") * 10)
    late = (
        early.withColumn("b", F.lit(0))
        .withColumn("A", F.col("n") + 1)
        .withColumn("d", F.col("a") * 2)
    )
    joined = early.join(late, early["a"] == late["d"] + 6).select(early["n"], late["d"])
    assert joined.collect() == [(1, 4)]


def test_a_chain_that_adds_a_column_from_the_last_travels_narrow(rows):
    made = looped(
        rows.withColumn("c0", F.col("n")),
        100,
        lambda it, i: it.withColumn(f"c{i + 1}", F.col(f"c{i}") + 1),
    )
    assert sorted(map(tuple, made.collect())) == [(n, *range(n, n + 101)) for n in (1, 2)]
    assert made.columns == ["n", *(f"c{i}" for i in range(101))]
    steps = list(tree.walk(for_sail(made)))
    assert sum(len(it.drop.column_names) for it in steps) > 90
    assert sum(it.HasField("repartition") for it in steps) < 12


def test_sail_does_not_multiply_an_overwritten_column(spark):
    def bump(frame, i):
        return frame.withColumn("id", F.when(F.col("id") == i, i + 1).otherwise(F.col("id")))

    def size(times):
        made = looped(spark.range(3).filter("id >= 0"), times, bump).filter("id > 0")
        plan, client = proto.Plan(root=for_sail(made)), spark.client._engine.spark.client
        assert column(made, "id") == [times] * 3
        return len(
            client._analyze(method="explain", plan=plan, explain_mode="simple").explain_string
        )

    assert size(40) < 3 * size(20)


@pytest.mark.parametrize(
    "form",
    [
        "CAST(CAST({} AS string) AS double)", "nullif({}, 3)", "round({} / 3, 2)", "pmod({}, 7)",
        "CAST({} AS decimal(12, 2)) * 2", "try_add({}, 1)", "array({})[0]", "nvl2({}, 1, 2)",
        "length(regexp_replace({}, '1+', ''))", "size(array_compact(array({})))",
        "year(to_date(concat({}, '-01-01')))", "CAST({} BETWEEN 1 AND 2 AS int)",
        "CAST({} IN (n, 2) AS int)", "CAST(struct({}) AS struct<a: double>).a",
    ],
)  # fmt: skip
def test_a_rule_does_not_multiply_its_operand(rows, form):
    def size(levels):
        nested = reduce(lambda inner, _: form.format(inner), range(levels), "n")
        return for_sail(rows.select(F.expr(nested).alias("x"))).ByteSize()

    assert size(8) < 3 * size(4)


def test_a_struct_that_is_made_on_the_spot_is_cast_by_its_fields(rows):
    made = rows.select(F.struct("n", F.lit(" 7")).cast("struct<a: string, b: int>").alias("s"))
    assert column(made, "s") == [("1", 7), ("2", 7)]
    assert b"transform" not in for_sail(made).SerializeToString()


def test_deep_expressions(rows):
    total = reduce(operator.add, [F.col("n") / 2] * 100)
    picked = reduce(
        lambda rest, i: F.when(F.col("n") == i, -i).otherwise(rest), range(60), F.lit(0)
    )
    text = reduce(lambda it, i: F.regexp_replace(it, f"^{i}$", str(i + 1)), range(30), F.col("n"))
    never = reduce(
        operator.add, [F.raise_error(F.col("n").cast("string")).cast("int")] + [F.col("n")] * 20
    )
    made = rows.select(total, picked, text, F.when(F.col("n") < 0, never))
    made = made.toDF("total", "picked", "text", "never")
    assert sorted(made.collect()) == [(50.0, -1, "30", None), (100.0, -2, "30", None)]
    wanted = reduce(operator.or_, (F.col("n") == i for i in range(2, 150)))
    assert column(rows.filter(wanted), "n") == [2]


def test_unions_are_balanced_and_widen_their_types_in_turn(spark):
    sides = [spark.range(1).select(F.lit(it).alias("x")) for it in [*[1] * 36, 2.5, "a", 3, 3]]
    made = reduce(lambda left, right: left.union(right), sides)
    assert depth(spark.bound(plan_of(made))) < 15
    assert column(made, "x") == [*["1.0"] * 36, "2.5", "3", "3", "a"]


def test_long_sql(spark):
    chain = "".join(f", v{i + 1} AS (SELECT n + 1 AS n, n AS m FROM v{i})" for i in range(45))
    assert spark.sql(f"WITH v0 AS (SELECT 0 AS n){chain} FROM v45 SELECT *").first() == (45, 44)
    aliases = "".join(f", greatest(c{i}, c{i} + 1) AS c{i + 1}" for i in range(40))
    assert spark.sql(f"SELECT 0 AS c0{aliases}").first() == tuple(range(41))
    spark.range(1).createOrReplaceTempView("t0")
    for i in range(60):
        spark.sql(f"SELECT id + 1 AS id FROM t{i}").createOrReplaceTempView(f"t{i + 1}")
    assert column(spark.table("t60"), "id") == [60]


def test_columns_in_a_loop(rows):
    def step(frame, i):
        frame = frame.withColumn(f"C{i % 40}" if i > 39 else f"c{i}", F.lit(len(frame.columns)))
        assert i % 4 or frame.dtypes[-1][1] == "int"
        return frame

    made = looped(rows.alias("r"), 45, step)
    assert made.columns == made.select("*").schema.names == list(made.first().asDict())
    assert made.select(F.col("r.n"), rows["n"], "c39").dtypes == [("n", "int")] * 2 + [
        ("c39", "int")
    ]


def test_a_long_stream(box):
    box.pipeline(
        landing_table("n int"),
        """
        @dlt.table
        def out():
            rows = dlt.read_stream("raw")
            for i in range(60):
                rows = rows.withColumn("n", F.col("n") + 1).withColumn(f"c{i % 3}", F.lit(i))
            return rows.filter("n > 61")
        """,
    )
    box.land("a.csv", "1", "2")
    box.run()
    assert box.sql("FROM out SELECT *") == [(62, 57, 58, 59)]


def test_the_watch_on_casts_holds_their_expression_once(spark):
    source = Scan("table", "t", StructType().add("n", "integer").json()).relation()

    def size(terms):
        total = reduce(operator.add, (F.col("n").cast(ByteType()) for _ in range(terms)))
        ((below, casts),) = lossy_casts(
            build.with_columns(source, {"total": expression_of(total, spark)})
        )
        return _measured(below, casts).ByteSize()

    assert size(40) < 2.5 * size(20)


def test_the_changes_of_many_unions_take_one_plan_for_each_world():
    source = Scan("table", "t", StructType().add("n", "integer").json()).relation()
    plans = changed_rows(build.union([source] * 20), lambda _: True)
    assert [[it.world for it in scans_in(plan)] for plan in plans] == [
        ["removed"] * 20,
        ["added"] * 20,
    ]


DOUBLING = "".join(
    f", v{i + 1} AS (FROM v{i} SELECT * UNION FROM v{i} SELECT *)" for i in range(40)
)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("rows = rows.limit(1)", f"more than {MOST_STEPS.depth:,} steps"),
        ("rows = rows.union(rows)", f"more than {MOST_STEPS.parts:,} steps"),
        ("value = value.cast('int')", f"nested more than {MOST_CALLS.depth:,} deep"),
        ("value = value + value", f"more than {MOST_CALLS.parts:,} operations"),
    ],
)
def test_code_past_a_limit_is_refused_at_its_line(spark, step, words):
    code = f"rows, value = spark.range(1), F.col('id')\nfor _ in range(10**6):\n    {step}"
    with pytest.raises(UnsupportedError, match=words) as caught:
        exec(compile(code, "job.py", "exec"), {"spark": spark, "F": F})
    assert str(caught.value.place) == "job.py:3"


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT 1" + " + 1" * 2100, "nested more than"),
        (f"WITH v0 AS (SELECT 1){DOUBLING} FROM v40 SELECT *", "steps in all"),
    ],
    ids=["sum", "doubling"],
)
def test_sql_past_a_limit_is_refused(spark, sql, words):
    with pytest.raises(UnsupportedError, match=words) as caught:
        spark.sql(sql).collect()
    assert caught.value.place.file == __file__


def test_a_long_condition_leaves_a_comma_join_its_keys(spark):
    others = " AND ".join(f"a.id + b.id <> {n}" for n in range(20))
    deep = "(" * 14 + "a.id" + " + b.id)" * 14
    joined = spark.sql(
        f"SELECT a.id FROM range(12) a, range(12) b WHERE a.id = b.id AND {others} AND {deep} > 150"
    )
    (lowest,) = (it for it in tree.walk(for_sail(joined)) if it.filter.input.HasField("join"))
    calls = [it.unresolved_function.function_name for it in tree.walk_expressions(lowest)]
    assert {"=", "=="} & set(calls)
    assert column(joined, "id") == [11]


def test_a_fence_stands_above_a_union_and_not_in_one_side(rows):
    wide = reduce(operator.add, [F.abs(F.col("n") + at) for at in range(4)])
    sides = [rows.select(F.lit(side).alias("side"), wide.alias("n")) for side in "ab"]
    many = F.greatest(*[F.col("n") + at for at in range(12)])
    frame = sides[0].union(sides[1]).where((F.col("side") == "b") & (many > 22))
    fenced = [
        it.repartition.input for it in tree.walk(for_sail(frame)) if it.HasField("repartition")
    ]
    assert [tree.kind(it) for it in fenced] == ["set_op"]
    assert column(frame, "n") == [14]
