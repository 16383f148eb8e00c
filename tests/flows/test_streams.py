"""What real pipelines ask of a stream."""

from sandbox import landing_table


def test_duplicates_within_a_watermark(box):
    box.pipeline(
        landing_table("n INT, k STRING, at TIMESTAMP"),
        """
        def firsts():
            stream = dlt.read_stream("raw").withWatermark("at", "10 minutes")
            return stream.dropDuplicatesWithinWatermark(["k"])

        dlt.table(firsts)

        @dlt.table
        def counted(): return firsts().groupBy("k").count()
        """,
    )
    box.land(
        "1.csv", "1,a,2026-03-02 09:00:00", "2,a,2026-03-02 09:00:00", "3,a,2026-03-02 09:05:00"
    )
    box.run()
    box.land(
        "2.csv", "4,a,2026-03-02 08:55:00", "5,a,2026-03-02 12:00:00", "6,b,2026-03-02 09:00:00"
    )
    box.run()
    assert box.sql("SELECT n FROM firsts") == [(1,), (5,), (6,)]
    assert box.sql("SELECT n FROM quarantine(firsts)") == [(2,), (3,), (4,)]
    assert box.sql("SELECT * FROM counted") == [("a", 2), ("b", 1)]


def test_two_streams_meet_whenever_they_come_and_keep_their_stamps(box):
    box.pipeline(
        landing_table("id INT, item STRING", "orders", "/landing/orders"),
        landing_table("id INT, paid INT", "payments", "/landing/payments"),
        """
        @dlt.table
        def paid():
            orders, payments = dlt.read_stream("orders"), dlt.read_stream("payments")
            pairs = orders.join(payments, orders.id == payments.id)
            return pairs.select(orders.id, "paid", F.current_date().alias("met"))
        """,
    )
    box.land("orders/1.csv", "1,pen", "2,ink")
    box.land("payments/1.csv", "1,10", "3,30")
    box.run("--now", "2026-03-01")
    box.land("orders/2.csv", "3,pad")
    box.land("payments/2.csv", "2,20")
    box.run("--now", "2026-03-02")
    assert box.sql("SELECT * FROM paid") == [
        (1, 10, "2026-03-01"),
        (2, 20, "2026-03-02"),
        (3, 30, "2026-03-02"),
    ]
    assert "Nothing new" in box.run().said


def test_generated_and_identity_columns(box):
    box.pipeline(
        landing_table("name STRING, at TIMESTAMP"),
        """
        @dlt.table(partition_cols=["day"], schema='''
            key BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5),
            name STRING, at TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(at AS DATE))''')
        def people(): return dlt.read_stream("raw")
        """,
    )
    box.land("1.csv", "a,2026-03-01 09:00:00", "b,")
    box.run()
    box.land("2.csv", "c,2026-03-02 09:00:00")
    box.run()
    assert box.sql("SELECT key, name, day FROM people") == [
        (10, "a", "2026-03-01"),
        (15, "b", None),
        (20, "c", "2026-03-02"),
    ]


def test_the_summary_names_values_that_a_cast_lost(box):
    box.pipeline(
        landing_table("n STRING, day STRING"),
        """
        @dlt.table
        def typed():
            either = F.coalesce(F.to_date("day"), F.to_date("day", "dd.MM.yyyy"))
            return dlt.read_stream("raw").select(F.col("n").cast("int"), either.alias("day"))

        @dlt.table
        def filtered():
            return dlt.read_stream("raw").select(F.to_date("day").alias("d")).dropna()

        @dlt.table
        def total(): return spark.sql("SELECT sum(CAST(n AS INT)) AS total FROM raw")

        @dlt.table
        def guarded():
            return spark.sql("SELECT CASE WHEN n <> 'n/a' THEN int(n) END AS n FROM raw"
                " WHERE to_date(day) > '2020-01-01' OR day IS NULL")

        @dlt.table
        def direct():
            rows = spark.readStream.schema("n STRING, day STRING").csv("/landing")
            return rows.withColumn("n", F.col("n").cast("int"))
        """,
    )
    box.land("1.csv", "1,2026-03-01", "n/a,02.03.2026", "n/a,", " ,2026-03-01")
    said = box.run().said
    assert [line for line in sorted(said.splitlines()) if "a cast" in line] == [
        "direct: a cast turned 2 values in `n` into NULL, such as 'n/a'.",
        "filtered: a cast turned 1 value in `d` into NULL, such as '02.03.2026'.",
        "guarded: a cast turned 1 value in `day` into NULL, such as '02.03.2026'.",
        "total: a cast turned 2 values in `n` into NULL, such as 'n/a'.",
        "typed: a cast turned 2 values in `n` into NULL, such as 'n/a'.",
    ]


def test_lakeflows_monitoring_query_reads_the_event_log(box):
    box.pipeline(
        landing_table("id INT"),
        """
        @dlt.table
        @dlt.expect_or_drop("positive", "id > 0")
        def clean(): return dlt.read_stream("raw")
        """,
    )
    box.land("1.csv", "1", "2", "-1")
    box.run()
    assert box.sql("""
        SELECT rule.dataset, rule.name, sum(rule.passed_records), sum(rule.failed_records),
               max(dropped)
        FROM (
            SELECT explode(from_json(details:flow_progress.data_quality.expectations,
                'array<struct<name: string, dataset: string,
                              passed_records: int, failed_records: int>>'
            )) AS rule, details:flow_progress:data_quality:dropped_records::int AS dropped
            FROM event_log(TABLE(clean)) WHERE event_type = 'flow_progress')
        GROUP BY 1, 2""") == [("clean", "positive", 2, 1, 1)]


def test_a_columns_metadata_may_hold_lists_and_numbers(box):
    tagged = "F.col('n').alias('m', metadata={'tags': ['pii'], 'level': 2})"
    box.pipeline(
        landing_table("n INT"),
        f"dlt.table(lambda: dlt.read_stream('raw').select({tagged}), name='tagged')",
    )
    box.land("1.csv", "7")
    box.run()
    assert box.sql("SELECT m FROM tagged") == [(7,)]
