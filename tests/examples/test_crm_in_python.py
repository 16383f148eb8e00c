import pytest

from scripts.scenarios import REAL_CRM


@pytest.mark.real_crm
def test_won_value_per_office(box):
    box.pipeline("""
        for name in ["accounts", "data_dictionary", "products", "sales_pipeline", "sales_teams"]:
            @dlt.table(name=f"bronze_{name}")
            def bronze(name=name):
                return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv")
                        .option("pathGlobFilter", f"{name}.csv").load("/mnt/crm"))

        @dlt.table
        @dlt.expect_or_fail("known_agent", "regional_office IS NOT NULL")
        def silver_deals():
            teams = dlt.read("bronze_sales_teams").select("sales_agent", "regional_office")
            deals = dlt.read_stream("bronze_sales_pipeline").join(teams, "sales_agent", "left")
            return deals.withColumn("close_value", F.col("close_value").cast("int"))

        @dlt.table
        def gold_won():
            return spark.sql('''SELECT regional_office, sum(close_value) AS won
                FROM LIVE.silver_deals WHERE deal_stage = 'Won' GROUP BY 1''')
    """)
    box.run("--path", f"/mnt/crm={REAL_CRM}")
    assert [t["rows"] for t in box.json("tables") if t["layer"] == "bronze"] == [
        85,
        21,
        7,
        8800,
        35,
    ]
    assert box.sql("SELECT * FROM gold_won") == [
        ("Central", 3346293),
        ("East", 3090594),
        ("West", 3568647),
    ]
