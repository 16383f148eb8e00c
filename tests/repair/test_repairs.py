"""Audits, retry, reload and set-aside."""

from sandbox import landing_table

RAW = landing_table("id INT, amount INT")
BOOKS = """
    @dlt.table
    @dlt.expect_or_drop("plausible", f"amount <= {spark.conf.get('most', '100')}")
    @dlt.expect_or_fail("not_poison", "amount <> 13")
    @assay.unique("id")
    def sales(): return dlt.read_stream("raw")

    @dlt.table
    def total(): return dlt.read("sales").agg(F.sum("amount").alias("amount"))
"""


def test_an_audit_holds_back_every_group_that_it_reads(box):
    box.pipeline(
        RAW,
        """
        @dlt.table
        def left(): return dlt.read_stream("raw").where("amount > 0")

        @dlt.table
        def right(): return dlt.read_stream("raw")

        @assay.audit
        def same_rows(): return dlt.read("right").exceptAll(dlt.read("left"))
        """,
    )
    box.land("1.csv", "1,5")
    box.run()
    box.land("2.csv", "2,7", "3,-4")
    said = box.run(code=1).said
    assert "The audit `same_rows` found 1 row:\n  id=3, amount=-4" in said
    assert {t["name"]: t["rows"] for t in box.json("tables")} == {"raw": 3, "left": 1, "right": 1}


def test_retry_uses_todays_expectations_and_lands_nothing(box):
    box.pipeline(
        RAW,
        BOOKS,
        """
        @dlt.table
        @dlt.expect_or_drop("plausible", f"amount <= {spark.conf.get('most', '100')}")
        def direct(): return spark.readStream.schema("id INT, amount INT").csv("/landing")
        """,
    )
    box.land("1.csv", "1,500", "1,5", "2,5000", "x,1")
    box.run()
    box.land("2.csv", "9,1")
    for table in ("sales", "direct"):
        box.assay("retry", table, "--conf", "most=1000")
    assert box.sql("SELECT * FROM total") == [(500,)]
    rejected = "SELECT amount, _reject_reason FROM quarantine({})"
    assert box.sql(rejected.format("sales")) == [(5, "duplicate"), (5000, "plausible")]
    assert box.sql(rejected.format("direct")) == [(5000, "plausible"), (None, "malformed")]
    assert box.sql("SELECT amount FROM direct") == [(5,), (500,)]


def test_reload_brings_back_what_the_file_had_beaten(box):
    box.pipeline(RAW, BOOKS)
    file = box.land("1.csv", "1,10", "2,20")
    box.run("--now", "2026-03-01")
    box.land("2.csv", "1,1", "3,3")
    box.run("--now", "2026-03-02")
    box.land("1.csv", "3,30", "4,400", "5,50")
    box.run(code=3)
    box.assay("reload", file, "--now", "2026-03-09")
    assert box.sql("SELECT * FROM sales") == [(1, 1), (3, 30), (5, 50)]
    assert box.sql("SELECT id, day(_origin.landed_at) FROM quarantine(sales)") == [(3, 2), (4, 1)]
    assert "Nothing new" in box.run().said
    assert "/landing/1.csv" in box.assay("reload", "/landin/1.csv", code=2).said
    file.unlink()
    assert "set-aside" in box.assay("reload", "/landing/1.csv", code=2).said


def test_a_poison_row_is_set_aside_across_replays_and_brought_back(box):
    box.pipeline(RAW, BOOKS)
    box.land("1.csv", "1,13", "2,20")
    box.run(code=1)
    assert (
        "No landed row" in box.assay("set-aside", "--where", "id = 7", "--reason", "x", code=2).said
    )
    box.assay("set-aside", "--where", "id = 1", "--reason", "a test sale")
    box.land("2.csv", "1,1")
    box.run("--full-refresh-all")
    assert box.sql("SELECT * FROM total") == [(21,)]
    assert box.sql("SELECT amount, _reject_reason FROM quarantine(raw)") == [(13, "a test sale")]
    box.assay("set-aside", "--file", "/landing/2.csv", "--reason", "sent in error")
    assert box.sql("SELECT * FROM total") == [(20,)]
    box.assay("set-aside", "--undo", box.json("set-aside")[-1]["id"])
    assert box.sql("SELECT * FROM total") == [(21,)]
    assert [entry["reason"] for entry in box.json("set-aside")] == ["a test sale"]


def test_rows_are_set_aside_from_a_table_that_aggregates_its_files(box):
    box.pipeline("""
        @dlt.table
        def totals():
            rows = spark.readStream.schema("id INT, amount INT").csv("/landing")
            return rows.groupBy("id").agg(F.sum("amount").alias("total"))
    """)
    box.land("1.csv", "1,1", "1,1000")
    box.run()
    box.assay("set-aside", "totals", "--where", "amount > 100", "--reason", "typo")
    assert box.sql("SELECT * FROM totals") == [(1, 1)]
    assert box.sql("SELECT id, _reject_reason, _origin.record FROM quarantine(totals)") == [
        (1, "typo", 2)
    ]
    box.assay("set-aside", "--undo", 2)
    assert box.sql("SELECT *, (SELECT count(*) FROM quarantine(totals)) FROM totals") == [
        (1, 1001, 0)
    ]


def test_a_row_that_keeps_its_file_from_landing_can_be_set_aside(box):
    rule = "@dlt.table\n        @dlt.expect_or_fail('positive', 'n > 0')"
    box.pipeline(landing_table("id INT, n INT").replace("@dlt.table", rule))
    box.land("1.csv", "1,1", "2,-1")
    box.run(code=1)
    box.assay("set-aside", "--where", "id = 2", "--reason", "a test")
    box.land("2.csv", "2,5")
    box.run("--full-refresh-all")
    assert box.sql("SELECT * FROM raw") == [(1, 1), (2, 5)]
    assert box.sql("SELECT n, _reject_reason FROM quarantine(raw)") == [(-1, "a test")]
    number = box.json("set-aside")[0]["id"]
    assert "`positive`" in box.assay("set-aside", "--undo", number, code=1).said
    assert box.sql("SELECT * FROM raw") == [(1, 1), (2, 5)]
    assert len(box.json("set-aside")) == 1
