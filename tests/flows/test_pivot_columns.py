"""A pivot with no list of values gets its columns from the rows, at each update."""

from sandbox import landing_table

PIVOTED = """
    def by_status():
        return spark.read.table("raw").groupBy("country").pivot("status").sum("amount")

    @dlt.table
    def wide():
        return by_status()

    @dlt.table
    @dlt.expect_or_drop("has paid", "PAID > 5")
    def judged():
        return by_status()

    @dlt.view
    def unstored():
        return by_status()

    @dlt.table
    def filled():
        return spark.read.table("wide").fillna(0)

    @dlt.table
    def paid():
        new = spark.read.table("unstored").select("country", "NEW")
        return spark.read.table("filled").select("country", "PAID").join(new, "country")
"""


def test_its_columns_follow_the_rows_and_other_tables_can_name_them(box):
    box.pipeline(landing_table("country STRING, status STRING, amount INT"), PIVOTED)
    box.land("1.csv", "DE,PAID,10", "DE,NEW,20", "US,PAID,5")
    box.run()
    assert box.sql("SELECT * FROM wide ORDER BY 1") == [("DE", 20, 10), ("US", None, 5)]
    assert box.sql("SELECT country FROM judged") == [("DE",)]

    box.land("2.csv", "FR,LOST,1", "US,,2")
    box.run()
    assert box.sql("SELECT country, `null`, LOST, NEW, PAID FROM filled ORDER BY 1") == [
        ("DE", 0, 0, 20, 10),
        ("FR", 0, 1, 0, 0),
        ("US", 2, 0, 0, 5),
    ]
    assert box.sql("SELECT * FROM paid ORDER BY 1") == [
        ("DE", 10, 20),
        ("FR", 0, None),
        ("US", 5, None),
    ]
