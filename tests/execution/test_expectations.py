from sandbox import landing_table

RAW = landing_table("id INT, amount INT")


def test_expectations_in_any_position_and_form_are_counted_in_source_order(box):
    box.pipeline(
        RAW,
        """
        @dlt.expect_or_drop("above", F.col("amount") > 0)
        @dlt.table
        @dlt.expect_all_or_drop({"below": "id < 3", "it's": "id IS NOT NULL"})
        @dlt.expect_all({"small": "amount < 10"})
        def clean():
            return dlt.read_stream("raw").withColumnRenamed("amount", "renamed_last")
        """,
    )
    box.land("a.csv", "1,50", "2,5", "3,-1", ",1")
    said = box.run("--now", "2026-01-01").said
    assert "1 above,below" in said
    assert "kept with a warning: 1 small" in said
    assert box.sql("SELECT id, _reject_reason, _origin, _update FROM quarantine(clean)") == [
        (
            id_,
            reason,
            {"source": "/landing/a.csv", "record": n, "landed_at": "2026-01-01T00:00:00+00:00"},
            1,
        )
        for id_, reason, n in [(3, "above,below", 3), (None, "below,it's", 4)]
    ]
    assert set(box.sql("SELECT rule, action, passed, failed FROM rule_results()")) == {
        ("above", "drop", 3, 1),
        ("below", "drop", 2, 2),
        ("it's", "drop", 3, 1),
        ("small", "warn", 3, 1),
    }


def test_a_view_with_expectations_counts_its_rows_in_a_private_table(box):
    box.pipeline(
        RAW,
        """
        @dlt.view
        @dlt.expect_or_drop("positive", "amount > 0")
        def checked():
            return dlt.read_stream("raw")

        @dlt.table
        def clean():
            return dlt.read_stream("checked")
        """,
    )
    box.land("a.csv", "1,5", "2,-5")
    box.run()
    assert box.sql("SELECT id FROM clean") == [(1,)]
    assert box.sql("SELECT id FROM quarantine(checked)") == [(2,)]
    assert [table["name"] for table in box.json("tables")] == ["raw", "clean"]


def test_a_failed_expectation_stops_its_group_and_no_other(box):
    box.pipeline(
        RAW,
        """
        @dlt.table
        def first(): return dlt.read_stream("raw")

        @dlt.table
        @dlt.expect_or_fail("sane", f"amount < {spark.conf.get('most', '100')}")
        def second(): return dlt.read_stream("first")

        @dlt.table
        def unrelated(): return dlt.read_stream("raw")
        """,
    )
    box.land("a.csv", "1,5", "2,500")
    said = box.run(code=1).said
    assert "/landing/a.csv, record 2: id=2, amount=500" in said
    assert "Not published: first, second" in said
    assert {t["name"]: t["rows"] for t in box.json("tables")} == {"raw": 2, "unrelated": 2}
    box.run("--conf", "most=1000")
    assert box.table("second")["rows"] == 2


def test_a_fail_expectation_checks_a_window_once_it_has_closed(box):
    box.pipeline(
        landing_table("at TIMESTAMP"),
        """
        @dlt.table
        @dlt.expect_or_fail("enough", "count >= 2")
        def hourly():
            stream = dlt.read_stream("raw").withWatermark("at", "10 minutes")
            return stream.groupBy(F.window("at", "1 hour")).count()
        """,
    )
    box.land("1.csv", "2026-03-02 09:00:00", "2026-03-02 09:30:00", "2026-03-02 10:20:00")
    box.run()
    box.land("2.csv", "2026-03-02 09:40:00", "2099-01-01 00:00:00")
    box.run()
    assert box.sql(
        "SELECT update_id, rows_late, mode FROM ledger() WHERE table_name = 'hourly'"
    ) == [
        (1, 0, "full"),
        (2, 1, "incremental"),
    ]
    box.land("3.csv", "2026-03-02 11:30:00")
    assert "10:00:00" in box.run(code=1).said


def test_a_declared_schema_is_kept_and_loses_no_value(box):
    box.pipeline(
        landing_table("id STRING, amount STRING"),
        """
        @dlt.table(schema="amount DECIMAL(5,1) COMMENT 'in euros', id INT NOT NULL, note STRING")
        def typed(): return dlt.read_stream("raw")
        """,
    )
    box.land("1.csv", "1,2.5")
    box.run()
    assert box.json("sql", "SELECT * FROM typed") == [{"amount": "2.5", "id": 1, "note": None}]
    box.land("2.csv", "2,many", ",1")
    said = box.run(code=1).said
    assert "`id NOT NULL`" in said
    assert "`amount is decimal(5,1)`" in said
