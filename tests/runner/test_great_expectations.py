from sandbox import landing_table


def test_an_audit_checks_the_staged_table_with_the_real_library(box):
    box.pipeline(
        landing_table("id INT, amount INT"),
        """
        import great_expectations.expectations as gxe

        @dlt.table
        def sales(): return dlt.read_stream("raw")

        @assay.audit
        def sane():
            return assay.great_expectations(dlt.read("sales"), [
                gxe.ExpectColumnValuesToBeBetween(column="amount", min_value=0),
                gxe.ExpectTableRowCountToBeBetween(min_value=1),
            ])
        """,
    )
    box.land("1.csv", "1,5")
    box.run()
    box.land("2.csv", "2,-7")
    said = box.run(code=1).said
    assert "expect_column_values_to_be_between" in said
    assert "unexpected_count=1, partial_unexpected_list=[-7]" in said
    assert box.table("sales")["rows"] == 1
