"""Spark's dates and times go beyond Python's years 1 to 9999, and a zone moves the edges."""

from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from assay.engine.python_values import values_of
from assay.lake.parquet.rebase import VERSION
from assay.monitoring.rows.value_text import as_text
from assay.project.project import open_project
from sandbox import Sandbox, landing_table

YEAR_1, YEAR_10000, YEAR_58692 = -62_135_596_800, 253_402_300_800, 1_790_000_000_000
SECONDS = (YEAR_1 - 3_600, YEAR_1, 1_767_225_600, YEAR_10000 + 17_999, YEAR_58692)


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("far"))
    zone = "configuration: {spark.sql.session.timeZone: America/New_York}"
    box.write("assay.yml", f"paths: {{/landing: landing}}\n{zone}\n")
    box.pipeline(
        landing_table("id INT, second LONG"),
        """
        @dlt.table(partition_cols=["day"])
        @dlt.expect_or_drop("positive", "id > 0")
        def silver():
            time = F.timestamp_seconds("second")
            rows = dlt.read_stream("raw").withColumns({"t": time, "day": F.to_date(time)})
            return rows.withWatermark("t", "1 hour").dropDuplicates(["id", "t"])

        @dlt.table(table_properties={"quality": "gold"})
        def gold():
            return dlt.read("silver").groupBy("day").agg(F.max("t").alias("t"))
        """,
    )
    box.land("a.csv", f"1,{SECONDS[0]}", f"2,{SECONDS[1]}")
    box.run()
    box.land("b.csv", *(f"{n},{one}" for n, one in enumerate(SECONDS[2:], 3)), f"0,{YEAR_58692}")
    box.run()
    return box


def test_sql_prints_them_in_every_format(far):
    query = "SELECT t, day, map(day, array(t)) m FROM silver ORDER BY id"
    rows = far.json("sql", query)
    assert [row["t"] for row in rows] == [
        "0000-12-31T18:03:58-04:56:02",
        "0000-12-31T19:03:58-04:56:02",
        "2025-12-31T19:00:00-05:00",
        "9999-12-31T23:59:59-05:00",
        "+58692-11-03T10:13:20-04:00",
    ]
    assert all(row["m"] == {row["t"].partition("T")[0]: [row["t"]]} for row in rows)
    assert (
        "+58692-11-03T10:13:20-04:00,+58692-11-03,"
        in far.assay("sql", "--format", "csv", query).out
    )
    assert '{"9999-12-31": ["9999-12-31 23:59:59"]}' in far.assay("sql", query).out


def test_a_partition_may_have_any_day(far):
    logs = Path(far.table("silver")["location"], "_delta_log").glob("*.json")
    assert '"partitionValues": {"day": "+58692-11-03"}' in "".join(map(Path.read_text, logs))
    assert far.one("SELECT id FROM silver WHERE day = DATE'+58692-11-03'") == 5


def test_a_file_with_old_dates_names_its_calendar(far):
    files = list(Path(far.table("silver")["location"]).rglob("*.parquet"))
    old = [file for file in files if 1 in pq.read_table(file, columns=["id"])[0].to_pylist()]
    assert [pq.read_metadata(file).metadata[VERSION] >= b"3.1" for file in old] == [True]


def test_the_report_and_a_trace_show_them(far):
    far.assay("report", far.root / "report.html")
    assert "+58692-11-03 14:13:20" in (far.root / "report.html").read_text()
    assert far.json("profile", "silver")[2]["max"] == "+58692-11-03T14:13:20+00:00"
    traced = far.json("trace", "gold", "--where", "year(day) > 9999")
    assert [row["second"] for row in traced if row["table"] == "raw"] == [YEAR_58692]


def browser(box):
    create_app = pytest.importorskip("assay.web.app", reason="needs the `ui` extra").create_app
    client = create_app(open_project(box.root), "made-up").test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "token made-up"
    return client


def test_the_pages_show_them(far):
    client = browser(far)
    for page in ("rows", "profile", "quarantine", "quarantine.csv"):
        assert (
            "+58692-11-03 14:13:20" in client.get(f"/table/{page}?table=main.default.silver").text
        )
    found = client.get(f"/table/rows?table=main.default.silver&column=t&text={quote('+586')}")
    assert found.text.count('<tr class="linked">') == 1


def test_a_chart_passes_over_times_that_cannot_be(box):
    box.pipeline(landing_table("t TIMESTAMP, n INT"))
    box.land("a.csv", *["0001-01-01T00:00:00+01:00,1"] * 200)
    box.run()
    assert box.one("SELECT count(*) FROM raw WHERE year(t) = 0") == 200
    assert browser(box).get("/table/charts?table=main.default.raw").status_code == 200


def test_a_record_that_holds_one_can_be_erased(box):
    box.pipeline(landing_table("id INT, day DATE"))
    box.land("a.csv", "1,+58692-01-01", "2,+58692-01-02", "3,2026-01-01")
    box.run()
    assert "+58692-01-01" in box.assay("erase", "raw", "--where", "id = 1", "--yes").out
    box.run("--full-refresh", "raw")
    assert box.sql("SELECT * FROM raw") == [(2, "+58692-01-02"), (3, "2026-01-01")]


def test_values_are_found_at_every_depth():
    kind = pa.struct([("days", pa.list_(pa.date32())), ("t", pa.timestamp("us"))])
    values = pa.array([{"days": [-800_000, None, 0], "t": 2**63 - 1}, None], kind)
    first, second = values_of(values)
    wanted = '{"days": ["-0221-09-04", null, "1970-01-01"], "t": "+294247-01-10 04:00:54.775807"}'
    assert (as_text(first), second) == (wanted, None)
