"""A sort decides what later steps give, also on input that Sail spreads over its threads."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql.connect import functions as F
from pyspark.sql.connect.window import Window

from assay.logical.dataframes import plan_of

ROWS, FILES, GROUPS = 120_000, 4, 5
DESCENDING = list(range(ROWS))[::-1]


@pytest.fixture(scope="module")
def numbers(engine, tmp_path_factory):
    folder, values = tmp_path_factory.mktemp("numbers"), random.Random(1).sample(DESCENDING, ROWS)
    for at in range(FILES):
        pq.write_table(pa.table({"n": values[at::FILES]}), folder / f"{at}.parquet")
    rows = engine.spark.read.schema("n long").parquet(*map(str, folder.iterdir()))
    return rows.withColumn("k", F.col("n") % GROUPS)


@pytest.fixture(scope="module")
def ordered(numbers):
    """The sort's key is gone, and other steps follow it."""
    rows = numbers.orderBy(F.desc("n")).where(F.col("n") % 7 != 9)
    return rows.select("k", (F.col("n") + 0).alias("v")).alias("later")


def columns(engine, rows):
    return engine.collect(plan_of(rows)).to_pydict()


def test_a_result_is_delivered_in_order(engine, ordered):
    assert columns(engine, ordered)["v"] == DESCENDING
    assert columns(engine, ordered.offset(5).limit(50_000))["v"] == DESCENDING[5:50_005]


def test_aggregates_follow_it(engine, ordered):
    totals = (
        F.first("v").alias("first"),
        F.last("v").alias("last"),
        F.collect_list("v").alias("all"),
    )
    found = columns(engine, ordered.groupBy("k").agg(*totals).orderBy(F.desc("k")))
    assert found["all"] == [DESCENDING[at::GROUPS] for at in range(GROUPS)]
    assert (found["first"], found["last"]) == (DESCENDING[:GROUPS], DESCENDING[-GROUPS:])


def test_drop_duplicates_keeps_the_first(engine, ordered):
    assert (
        sorted(columns(engine, ordered.dropDuplicates(["k"]))["v"]) == DESCENDING[GROUPS - 1 :: -1]
    )


def test_row_ids_follow_it(engine, ordered):
    found = columns(engine, ordered.withColumn("id", F.monotonically_increasing_id()))
    assert sorted(zip(found["id"], found["v"], strict=True)) == list(enumerate(DESCENDING))


def test_generated_rows_stay_in_their_order(engine, ordered):
    pairs = ordered.select(F.explode(F.array(F.col("v") * 2 + 1, F.col("v") * 2)).alias("e"))
    assert columns(engine, pairs.agg(F.collect_list("e").alias("e")))["e"] == [
        list(range(2 * ROWS))[::-1]
    ]


def test_the_left_side_of_a_union_comes_first(engine, numbers):
    new, old = (numbers.withColumn("is_new", F.lit(it)) for it in (True, False))
    kept = new.where(F.col("k") < 9).union(old).dropDuplicates(["n"])
    assert columns(engine, kept.groupBy("is_new").count()) == {"is_new": [True], "count": [ROWS]}


def test_the_parts_of_a_random_split_share_no_row_and_lack_none(engine, numbers):
    one, other = (columns(engine, it)["n"] for it in numbers.randomSplit([1.0, 3.0], seed=3))
    assert sorted(one + other) == DESCENDING[::-1]
    assert 0.24 < len(one) / ROWS < 0.26


def test_a_python_function_gets_its_rows_in_order(engine, ordered):
    def of_group(rows):
        return pa.table({"v": [rows["v"].to_pylist()]})

    def of_all(batches):
        yield pa.record_batch({"v": [[it for batch in batches for it in batch["v"].to_pylist()]]})

    def with_key(key, rows):
        return rows.head(1).assign(k=key[0])

    groups = columns(engine, ordered.groupBy("k").applyInArrow(of_group, "v array<long>"))["v"]
    assert sorted(groups, reverse=True) == [DESCENDING[at::GROUPS] for at in range(GROUPS)]
    firsts = columns(engine, ordered.groupBy("k").applyInPandas(with_key, "k long, v long"))["v"]
    assert sorted(firsts, reverse=True) == DESCENDING[:GROUPS]
    parts = columns(engine, ordered.mapInArrow(of_all, "v array<long>"))["v"]
    assert sum(map(len, parts)) == ROWS
    assert all(part == sorted(part, reverse=True) for part in parts)


def test_it_holds_within_a_side_of_a_union(engine, numbers, ordered):
    other = numbers.select("k", (-F.col("n") - 1).alias("v"))
    both = other.where(F.col("k") == 0).orderBy("v").union(ordered).union(other)
    assert sorted(columns(engine, both.dropDuplicates(["k"]))["v"]) == [
        -(ROWS - GROUPS) - 1,
        *DESCENDING[GROUPS - 2 :: -1],
    ]
    assert columns(engine, ordered.union(other).limit(3))["v"] == DESCENDING[:3]


def test_a_limit_takes_the_left_side_of_a_union_first(engine, numbers):
    found = numbers.where(F.col("n") == 77).select("n").union(engine.spark.range(-3, 0))
    assert [columns(engine, found.limit(1))["n"] for _ in range(5)] == [[77]] * 5


@pytest.mark.parametrize("how", ["inner", "left", "left_semi", "left_anti"])
def test_it_holds_past_a_join_with_a_lookup(engine, ordered, how):
    keys = engine.spark.range(GROUPS).select((F.col("id") + 9 * (how == "left_anti")).alias("k"))
    joined = ordered.join(keys, "k", how).dropDuplicates(["k"])
    assert sorted(columns(engine, joined)["v"]) == DESCENDING[GROUPS - 1 :: -1]


def test_a_tag_on_each_side_of_a_union_decides_the_first_rows(engine, numbers):
    place = F.row_number().over(Window.orderBy("n"))
    first = numbers.select(F.lit(0).alias("tag"), (place + ROWS).alias("n"))
    both = first.union(numbers.select(F.lit(1), "n"))
    wanted = [ROWS + 1, ROWS + 2, ROWS + 3]
    assert columns(engine, both.orderBy("tag", "n").limit(3))["n"] == wanted
    ranked = both.withColumn("at", F.row_number().over(Window.orderBy("tag", "n")))
    assert columns(engine, ranked.limit(3))["n"] == wanted
