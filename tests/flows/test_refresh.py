"""What runs again, and when."""

from sandbox import landing_table

RAW = landing_table("id INT, at TIMESTAMP")


def actions(box, *arguments):
    return {step["table"]: step["action"] for step in box.json("plan", *arguments)}


def updated(box):
    latest = "SELECT max(update_id) FROM ledger()"
    return {
        name for (name,) in box.sql(f"SELECT table_name FROM ledger() WHERE update_id = ({latest})")
    }


def test_a_view_runs_when_its_input_its_code_or_a_clock_that_matters_has_changed(box):
    box.pipeline(
        RAW,
        """
        @dlt.table
        def stamped(): return dlt.read("raw").withColumn("loaded", F.current_timestamp())

        @dlt.table
        def recent(): return spark.sql("SELECT * FROM raw WHERE at > now() - INTERVAL 1 HOUR")

        @dlt.table
        def by_column():
            return dlt.read("raw").withColumn("now", F.current_timestamp()).where("at < now")

        @dlt.table
        def age(): return dlt.read("raw").select(F.datediff(F.current_date(), "at").alias("days"))

        @dlt.table
        def in_steps():
            rows = dlt.read("raw").withColumn("today", F.current_date())
            return rows.select(F.datediff("today", "at").alias("days"))

        @dlt.table
        def scaled(): return dlt.read("raw").select(F.col("id") * int(spark.conf.get("by", "1")))
        """,
    )
    box.land("a.csv", "1,2026-03-02 09:00:00")
    box.run("--now", "2026-03-02T09:30:00")
    assert "Nothing new" in box.run("--now", "2026-03-02T09:30:00").said
    assert actions(box, "--now", "2026-03-02T12:00:00") == {
        **dict.fromkeys(["raw", "stamped", "age", "in_steps", "scaled"], "skip"),
        **dict.fromkeys(["recent", "by_column"], "full"),
    }
    box.run("--now", "2026-03-05T00:00:00", "--conf", "by=2")
    assert updated(box) == {"recent", "by_column", "age", "in_steps", "scaled"}
    assert box.sql("SELECT (SELECT count(*) FROM recent), days FROM age") == [(0, 3)]


def test_a_view_runs_when_its_code_takes_a_column_from_the_other_side_of_a_join(box):
    code = """
        @dlt.table
        def priced():
            old = spark.createDataFrame([(1, 10)], "id INT, price INT")
            new = spark.createDataFrame([(1, 20)], "id INT, price INT")
            return dlt.read("raw").join(old, "id").join(new, "id").select({}["price"])
    """
    box.land("1.csv", "1")
    for side, price in (("old", 10), ("new", 20)):
        box.pipeline(landing_table("id INT"), code.format(side))
        box.run()
        assert box.one("SELECT price FROM priced") == price


def test_names_that_pyspark_makes_up_are_no_change_of_code(box):
    box.pipeline(
        landing_table("id INT"),
        """
        @dlt.table
        def mapped():
            ids = dlt.read("raw").select(F.transform(F.array("id"), lambda x: x + 1).alias("ids"))
            return spark.sql("SELECT {ids}.ids FROM {ids}", ids=ids)
        """,
    )
    box.land("1.csv", "1")
    box.run()
    assert [step["action"] for step in box.json("plan")] == ["skip", "skip"]


def test_a_replay_judges_rows_by_the_time_they_landed(box):
    box.pipeline(
        RAW,
        """
        @dlt.table
        @dlt.expect_or_drop("fresh", "age < 7")
        def clean():
            rows = dlt.read_stream("raw").where("at <= current_timestamp()")
            return rows.withColumns(
                {"age": F.datediff(F.current_date(), "at"), "processed": F.current_date()})

        @dlt.table
        def total(): return dlt.read("clean").groupBy().count()
        """,
    )
    file = box.land(
        "a.csv", "1,2026-03-01 09:00:00", "2,2026-01-01 09:00:00", "3,2026-05-01 09:00:00"
    )
    box.run("--now", "2026-03-02")
    for refresh in (["--full-refresh", "clean"], ["--full-refresh-all"]):
        box.run(*refresh, "--now", "2026-09-01")
        assert box.sql("SELECT id, age, processed FROM clean") == [(1, 1, "2026-09-01")]
        assert "total" in updated(box)
    file.unlink()
    box.land("b.csv", "4,2026-09-01 00:00:00")
    assert "a.csv" in box.run("--full-refresh", "raw", code=2).said
    box.run("--full-refresh", "raw", "--allow-loss", "--now", "2026-09-02")
    assert box.sql("SELECT id FROM clean") == [(4,)]


def test_refresh_updates_only_the_named_tables(box):
    box.pipeline(RAW, '@dlt.table\ndef clean(): return dlt.read_stream("raw")')
    box.land("a.csv", "1,")
    box.run()
    box.land("b.csv", "2,")
    box.run("--refresh", "raw")
    box.land("c.csv", "3,")
    box.run("--refresh", "clean")
    assert box.sql("SELECT id FROM clean") == [(1,), (2,)]
    assert [row["update_id"] for row in box.json("history")] == [3, 2, 1]
    assert [(row["version"], row["update_id"]) for row in box.json("history", "clean")] == [
        (1, 3),
        (0, 1),
    ]


def test_a_stream_whose_code_changed_keeps_its_rows_or_is_refused(box):
    def code(columns):
        box.pipeline(
            RAW, f'@dlt.table\ndef clean(): return dlt.read_stream("raw").selectExpr({columns})'
        )

    code("'id', 'struct(id AS a) AS s'")
    box.land("a.csv", "1,")
    box.run()
    code("'id * 2 AS twice', 'id', 'struct(0 AS b, id AS a) AS s'")
    box.land("b.csv", "2,")
    assert "--full-refresh clean" in box.assay("plan").said
    assert "--full-refresh clean" in box.run().said
    assert box.sql("SELECT * FROM clean") == [
        (1, {"a": 1, "b": None}, None),
        (2, {"a": 2, "b": 0}, 4),
    ]
    code("'string(id) AS id'")
    assert "`id` would be both int and string" in box.run(code=2).said
    box.run("--full-refresh", "clean")
    assert box.sql("SELECT * FROM clean") == [("1",), ("2",)]


def test_a_query_function_sees_the_staged_rows(box):
    box.pipeline(
        RAW,
        """
        @dlt.table
        def clean(): return dlt.read_stream("raw")

        @dlt.table
        def size(): return spark.range(1).select(F.lit(dlt.read("clean").count()).alias("n"))

        @dlt.table
        def top():
            rows = dlt.read("clean")
            return rows.where(F.col("id") == rows.orderBy(F.desc("id")).first()["id"])

        @dlt.table
        @dlt.expect_or_fail("low", f"id < {spark.conf.get('most', '9')}")
        def after_top(): return dlt.read("top").select("id")
        """,
    )
    box.land("a.csv", "1,", "2,")
    box.run("--conf", "most=2", code=1)
    assert [table["name"] for table in box.json("tables")] == ["raw"]
    box.run()
    assert box.sql("SELECT n, id FROM size, after_top") == [(2, 2)]


def test_a_stream_that_may_not_be_reset_keeps_its_rows_and_a_renamed_flow_repeats_none(box):
    code = """
        dlt.create_streaming_table("kept", table_properties={"pipelines.reset.allowed": "false"})

        @dlt.append_flow(target="kept")
        def first(): return dlt.read_stream("raw").select("id")
    """
    box.pipeline(RAW, code)
    gone = box.land("1.csv", "1,")
    box.land("2.csv", "2,")
    box.run()
    gone.unlink()
    box.land("3.csv", "3,")
    box.run("--full-refresh-all", "--allow-loss")
    assert box.sql("SELECT id FROM kept") == [(1,), (2,), (3,)]
    box.pipeline(RAW, code.replace("first", "second"))
    assert 'name="first"' in box.run(code=2).said
