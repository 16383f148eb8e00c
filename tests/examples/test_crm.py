import csv
from decimal import Decimal

import pytest

from assay.cli.main import invoke
from sandbox import Sandbox
from scripts.scenarios import REAL_CRM


@pytest.fixture
def crm(tmp_path):
    box = Sandbox(tmp_path)
    (tmp_path / "assay.yml").unlink()
    assert invoke(["init", str(tmp_path), "--example", "crm"]) == 0
    return box


def won(box, by):
    rows = box.sql(f"SELECT {by}, sum(revenue) FROM mart_revenue GROUP BY 1")
    return {key: Decimal(value) for key, value in rows}


def test_the_audit_catches_a_misspelt_product_in_the_sample(crm):
    silver = crm.root / "pipeline" / "2_silver.sql"
    conformed = silver.read_text()
    silver.write_text(conformed.replace("replace(product, 'GTXPro', 'GTX Pro')", "product"))
    said = crm.run(code=1).said
    assert "no_orphaned_fact" in said
    assert "product GTXPro" in said
    assert not [table for table in crm.json("tables") if table["layer"] == "gold"]

    silver.write_text(conformed)
    crm.run()
    with (crm.root / "data" / "sales_pipeline.csv").open() as file:
        deals = [row for row in csv.DictReader(file) if row["deal_stage"] == "Won"]
    assert sum(won(crm, "series").values()) == sum(int(row["close_value"]) for row in deals)
    assert "7 same" in crm.assay("verify").said


@pytest.mark.real_crm
def test_the_figures_of_the_real_files(crm):
    crm.run("--path", f"/Volumes/crm/uploads={REAL_CRM}")
    rows = {table["name"]: table["rows"] for table in crm.json("tables")}
    assert [rows[f"silver.{name}"] for name in ("accounts", "products", "sales_teams")] == [
        85,
        7,
        35,
    ]
    stages = crm.sql("SELECT deal_stage, count(*) FROM fact_opportunity GROUP BY 1")
    assert dict(stages) == {"Won": 4238, "Lost": 2473, "Engaging": 1589, "Prospecting": 500}
    assert crm.one("SELECT count(*) FROM fact_opportunity WHERE account_key = -1") == 1425
    offices = {"Central": 3_346_293, "East": 3_090_594, "West": 3_568_647}
    assert won(crm, "regional_office") == offices
    assert won(crm, "series") == {"GTX": 7_344_767, "MG": 2_260_155, "GTK": 400_612}
