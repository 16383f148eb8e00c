"""Script versions of retail, crm and events give the figures that their pipelines give."""

from decimal import Decimal

import pytest

from scripts.scenarios import REAL_CRM, SCRIPTS, event_steps, prepare


@pytest.fixture
def project(box):
    prepare(box.root)
    return box


def test_retail(project):
    shown = project.assay("exec", SCRIPTS / "retail.py").out
    assert "|2024-03-02|     S02|        5298.97|" in shown
    assert project.sql("SELECT * FROM gold_daily_store_sales") == [
        ("2024-03-01", "S01", "2576.50", 5, 2, "1288.25"),
        ("2024-03-01", "S02", "2249.99", 1, 1, "2249.99"),
        ("2024-03-01", "S03", "499.90", 10, 1, "499.90"),
        ("2024-03-02", "S01", "689.95", 5, 2, "344.98"),
        ("2024-03-02", "S02", "5298.97", 3, 2, "2649.49"),
        ("2024-03-02", "S03", "194.96", 4, 1, "194.96"),
    ]
    assert project.sql("SELECT txn_id, reject_reason FROM quarantine_sales") == [
        ("T1002", "superseded"),
        ("T1004", "quantity"),
        ("T1008", "future"),
        ("T1009", "price"),
    ]
    totals = (
        "count(*), sum(net_amount), array_sort(collect_list(if(customer_key = -1, txn_id, NULL)))"
    )
    assert project.sql(f"SELECT {totals} FROM silver_sales") == [
        (9, "11510.27", ["T1005", "T1010"])
    ]
    counts = "update_id, rows_read, rows_written, rows_filtered"
    assert project.sql(f"SELECT {counts} FROM ledger() WHERE table_name = 'silver_sales'") == [
        (1, 13, 9, 4)
    ]


def test_crm(project):
    shown = project.assay("exec", SCRIPTS / "crm.py").out
    sales = project.sql("SELECT regional_office, series, revenue FROM gold.mart_sales")

    def won(*wanted):
        return [sum(Decimal(row[2]) for row in sales if name in row) for name in wanted]

    in_bronze = "SELECT sum(int(close_value)) FROM bronze.sales_pipeline WHERE deal_stage = 'Won'"
    assert sum(Decimal(row[2]) for row in sales) == project.one(in_bronze)
    assert "|close_date|string|" in shown.replace(" ", "")
    if not REAL_CRM.is_dir():
        return
    assert "orphans: 1480 3510578.00" in shown
    rows = {table["name"]: table["rows"] for table in project.json("tables")}
    assert [rows[f"silver.{n}"] for n in ("accounts", "products", "sales_teams")] == [85, 7, 35]
    stages = "SELECT deal_stage, count(*), count_if(account_key = -1) FROM gold.fact_opportunity"
    found = project.sql(f"{stages} GROUP BY 1")
    assert {stage: count for stage, count, _ in found} == {
        "Won": 4238,
        "Lost": 2473,
        "Engaging": 1589,
        "Prospecting": 500,
    }
    assert sum(row[2] for row in found) == 1425
    assert won("Central", "East", "West") == [3_346_293, 3_090_594, 3_568_647]
    assert won("GTX", "MG", "GTK") == [7_344_767, 2_260_155, 400_612]


def test_events(project):
    for command in event_steps(project.root):
        project.assay("exec", *command)
    rows = {table["name"]: table["rows"] for table in project.json("tables")}
    assert [rows[f"delta.{n}"] for n in ("bronze.events", "silver.events", "silver.rejected")] == [
        9,
        5,
        2,
    ]
    assert (
        project.one("SELECT ip FROM delta.silver.events WHERE event_type = 'login'") == "10.9.9.xxx"
    )
    fact = f"delta.`{project.root}/lake/gold/fact_daily_user_activity`"
    assert project.sql(f"SELECT user_id, event_date, events, event_types, country FROM {fact}") == [
        ("u1", "2026-03-01", 2, 2, "FR"),
        ("u1", "2026-03-02", 1, 1, "FR"),
        ("u3", "2026-03-02", 1, 1, None),
    ]
    [landed] = project.json("trace", "delta.silver.events", "--where", "event_type = 'login'")
    assert (landed["source"].rpartition("/")[2], landed["record"]) == ("2.json", 1)
