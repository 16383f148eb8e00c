import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from sandbox import landing_table

AUTO_LOADER = 'spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")'


def test_metadata_subfolders_and_new_columns(box):
    box.pipeline(f"""
        @dlt.table
        def raw():
            rows = {AUTO_LOADER}.load("/landing").where("id IS NOT NULL")
            rows = rows.where("_metadata.file_path <> ''").select("*", "_metadata.file_name")
            return rows.withColumn("path", F.input_file_name())

        @dlt.table
        def whole():
            return spark.read.json("/landing/sub").select("id", "_metadata")

        @dlt.table
        def by_file(): return spark.read.json("/landing/sub").groupBy("_metadata.file_name").count()

        @dlt.table
        def copy():
            return dlt.read_stream("raw").drop("_rescued_data", "file_name")
    """)
    box.land("sub/a.json", {"id": 1}, {"other": 0})
    box.run()
    box.land("b.json", *({"id": 2} for _ in range(30_000)), {"id": 3, "rare": "yes"})
    box.run()
    assert box.json("sql", "SELECT * FROM copy WHERE id <> 2 ORDER BY id") == [
        {"id": "1", "other": None, "path": "/landing/sub/a.json", "rare": None},
        {"id": "3", "other": None, "path": "/landing/b.json", "rare": "yes"},
    ]
    assert box.json("sql", "SELECT * FROM by_file") == [{"file_name": "a.json", "count": 2}]
    assert box.sql("SELECT DISTINCT file_name FROM raw") == [("a.json",), ("b.json",)]
    assert box.sql("SELECT DISTINCT _metadata.file_name, _metadata.file_size FROM whole") == [
        ("a.json", 23)
    ]


def test_a_column_beyond_the_sample_is_no_mistake(box):
    box.pipeline(f"""
        @dlt.table
        def raw(): return {AUTO_LOADER}.load("/landing")

        @dlt.table
        def rare(): return dlt.read_stream("raw").select("rare").dropna()
    """)
    box.land("a.json", *({"id": "x" * 100} for _ in range(50_000)), {"rare": "yes"})
    box.run()
    assert box.sql("SELECT * FROM rare") == [("yes",)]


def test_a_batch_read_sees_what_is_there_now(box):
    box.pipeline("""
        @dlt.table
        def lines(): return spark.read.text("/landing/text")

        @dlt.table
        def numbers(): return spark.read.parquet("/landing/n.parquet").groupBy().sum("n")

        @dlt.table
        def follower(): return dlt.read_stream("lines")
    """)
    gone = box.land("text/a.txt", "one", "two")
    pq.write_table(pa.table({"n": [1, 2]}), box.root / "landing/n.parquet")
    box.run()
    assert "Nothing new" in box.run().said
    gone.unlink()
    box.land("text/b.txt", "three")
    pq.write_table(pa.table({"n": [1, 2, 4]}), box.root / "landing/n.parquet")
    box.run()
    assert box.sql("SELECT * FROM follower") == [("three",)]
    assert box.json("sql", "SELECT * FROM numbers") == [{"sum(n)": 7}]
    box.write("landing/n.parquet", b"PAR1, and then the upload broke off")
    assert "n.parquet" in box.run(code=3).said
    assert box.one("SELECT * FROM numbers") == 7


def test_files_that_are_deduplicated_or_aggregated_as_they_land(box):
    box.pipeline(f"""
        def stream(): return {AUTO_LOADER}.schema("k STRING").load("/landing")

        @dlt.table
        def firsts(): return stream().dropDuplicates(["k"])

        @dlt.table
        def counts(): return stream().groupBy("k").count()
    """)
    first = box.land("1.json", {"k": "a"}, "{broken", {"k": "b"})
    box.run()
    first.unlink()
    box.land("2.json", {"k": "a"})
    box.run()
    assert box.sql("SELECT * FROM counts") == [("a", 2), ("b", 1)]
    rejected = "SELECT _reject_reason, _origin.source, CAST(_raw AS STRING) FROM quarantine(firsts)"
    assert box.sql(rejected) == [
        ("duplicate", "/landing/2.json", None),
        ("malformed", "/landing/1.json", "{broken"),
    ]


def test_append_flows_each_keep_their_own_place(box):
    box.pipeline("""
        dlt.create_streaming_table("orders", expect_all_or_drop={"has_id": "id IS NOT NULL"})

        for region, schema in [("east", "id INT"), ("west", "id BIGINT, tax INT")]:
            @dlt.append_flow(target="orders", name=region)
            def flow(region=region, schema=schema):
                return spark.readStream.schema(schema).csv(f"/landing/{region}")

        @dlt.append_flow(target="orders", once=True)
        def backfill():
            return spark.read.schema("id INT").csv("/landing/old")
    """)
    box.land("east/1.csv", "1")
    box.land("west/1.csv", "2,7", ",7")
    box.land("old/1.csv", "0")
    box.run()
    box.land("east/2.csv", "3")
    box.land("old/2.csv", "-1")
    box.run()
    assert box.sql("SELECT * FROM orders") == [(0, None), (1, None), (2, 7), (3, None)]
    assert box.one("SELECT count(*) FROM quarantine(orders)") == 1


def test_another_spelling_of_the_path_lands_nothing_twice(box):
    box.pipeline(landing_table("id INT"))
    box.land("1.csv", "1")
    box.run()
    box.pipeline(landing_table("id INT", path="/landing/*.csv"))
    box.land("2.csv", "2")
    box.land("3.csv", "2")
    assert "/landing/3.csv is a copy of /landing/2.csv" in box.run().said
    assert box.sql("SELECT * FROM raw") == [(1,), (2,), (2,)]


def test_a_line_that_was_cut_short_is_replaced_in_every_table(box):
    box.pipeline(
        landing_table("id INT, amount DECIMAL(8,2)"),
        """
        @dlt.table
        def total(): return dlt.read_stream("raw").groupBy("id").agg(F.sum("amount").alias("sum"))
        """,
    )
    box.write("landing/a.csv", b"1,10.00\n1,15")
    box.run()
    box.write("landing/a.csv", b"1,10.00\n1,1500.00\n2,1.00\n")
    box.run()
    assert box.sql("SELECT * FROM total") == [(1, "1510.00"), (2, "1.00")]


def test_a_type_that_widens_is_followed_by_every_table(box):
    box.pipeline(f"""
        @dlt.table
        def raw():
            return ({AUTO_LOADER}.option("cloudFiles.inferColumnTypes", True)
                    .option("cloudFiles.schemaEvolutionMode", "addNewColumnsWithTypeWidening")
                    .load("/landing"))

        @dlt.table
        @assay.unique("k", latest_by="n")
        def latest(): return dlt.read_stream("raw").dropDuplicates(["n"])

        @dlt.table
        def counts(): return dlt.read("raw").groupBy("n").count().select("count")
    """)
    box.land("1.json", {"k": "a", "n": 1}, {"k": "a", "n": 1})
    box.run()
    box.land("2.json", {"k": "a", "n": 2**70}, {"k": "b", "n": 1})
    box.run()
    assert box.sql("SELECT k, n FROM latest") == [("a", str(2**70))]
    assert box.sql("SELECT * FROM counts") == [(1,), (3,)]
    stored = DeltaTable(box.table("raw")["location"]).to_pyarrow_dataset().to_table()
    assert sorted(stored["n"].to_pylist()) == [1, 1, 1, 2**70]


def test_a_table_with_no_file_yet_waits_and_stops_no_other(box):
    box.pipeline(
        landing_table("id INT", path="/landing/a"),
        f"""
        @dlt.table
        def later(): return {AUTO_LOADER}.load("/landing/b")

        @dlt.table
        def after(): return dlt.read_stream("later").select("id")
        """,
    )
    box.land("a/1.csv", "1")
    box.land("b/.keep")
    assert "after waits for input" in box.run().said
    box.land("b/1.json", {"id": 2})
    box.run()
    assert box.sql("SELECT * FROM raw, after") == [(1, "2")]
