"""The input of the scripts in scripts/, and the commands that run them."""

import json
import shutil
from pathlib import Path

import assay

SCRIPTS = Path(__file__).with_name("scripts")
ANSWERS = Path(__file__).with_name("spark_answers.json")
REAL_CRM = Path(__file__).parents[3] / "shared" / "data" / "crm"

_EXAMPLES = Path(assay.__file__).with_name("examples")
_TABLES = """
    bronze_sales silver_customers silver_products silver_sales quarantine_sales
    gold_daily_store_sales gold_product_category_sales gold_customer_metrics
    bronze.accounts silver.accounts silver.products silver.sales_teams silver.data_dictionary
    silver.sales_pipeline gold.dim_account gold.dim_product gold.dim_agent gold.dim_date
    gold.fact_opportunity gold.mart_sales
"""
_PATHS = "bronze/events silver/events silver/rejected gold/dim_users gold/fact_daily_user_activity"


def _event(user, kind, time, ip="10.0.0.1"):
    return {"user_id": user, "event_type": kind, "timestamp": time, "metadata": {"ip": ip}}


def _user(user, country, time):
    return {"user_id": user, "country": country, "signup_date": "2025-01-05", "changed_at": time}


_FILES = {
    "landing/events/1.json": [
        _event("u1", "login", "2026-03-01T09:00:00Z"),
        _event("u1", "login", "2026-03-01T09:00:00Z"),
        _event("u1", "view", "2026-03-02T09:05:00Z"),
        _event("u2", "logout", "2026-03-02T10:00:00Z"),
        _event(None, "view", "2026-03-02T11:00:00Z"),
    ],
    "later/2.json": [
        _event("u1", "login", "2026-03-01T09:00:00Z", ip="10.9.9.1"),
        _event("u1", "purchase", "2026-03-01T23:00:00Z"),
        _event("u3", "view", "2026-03-02T12:00:00Z"),
        "not an event",
    ],
    "landing/users/1.json": [
        _user("u1", "DE", "2025-01-05T00:00:00Z"),
        _user("u1", "FR", "2026-02-01T00:00:00Z"),
    ],
}


def prepare(root):
    (root / "assay.yml").write_text(f"paths: {{/mnt/retail: retail, '{root}/lake': lake}}")
    shutil.copytree(_EXAMPLES / "retail" / "data", root / "retail")
    shutil.copytree(
        REAL_CRM if REAL_CRM.is_dir() else _EXAMPLES / "crm" / "data", root / "Files/crm"
    )
    for name, records in _FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    (root / "deliver.py").write_text("import shutil; shutil.copy('later/2.json', 'landing/events')")


def event_steps(root):
    job = [f"{SCRIPTS}/events.py", "--landing", f"{root}/landing", "--lake", f"{root}/lake"]
    return [job, [f"{root}/deliver.py"], job]


def steps(root):
    retail = [f"{SCRIPTS}/retail.py", f"input={root}/retail"]
    tables = [*_TABLES.split(), *(f"{root}/lake/{path}" for path in _PATHS.split())]
    dump = [f"{SCRIPTS}/dump.py", f"{root}/tables.json", *tables]
    return [retail, retail, [f"{SCRIPTS}/crm.py"], *event_steps(root), dump]
