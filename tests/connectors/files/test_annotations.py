from decimal import Decimal

import pytest

from connectors.files.landing import Landing

HEADER = "id,item,amount\n"
RECORDS = "1,bolt,1.25\n2,nut,2.50\n3,pipe,1000.00\n"
ROWS = [(1, "bolt", 1.25), (2, "nut", 2.5), (3, "pipe", 1000.0)]


def land(root, content, **options):
    landing = Landing(root, "cloudFiles.csv", inferColumnTypes="true", **options)
    return landing.write("1", content, old=True).update()


@pytest.mark.parametrize("end", ["", "\n", "\r\n,,\r\n\r\n"])
@pytest.mark.parametrize(
    "row", ["Total,,1003.75", ',GRAND TOTAL:,"$1,003.75"', "Sum,3 items,1004", "```"]
)
def test_a_total_is_quarantined_and_sways_no_type(tmp_path, small_chunks, row, end):
    landing = land(tmp_path, HEADER + RECORDS + row + end)
    assert (landing.rows(), landing.malformed) == (ROWS, [(4, row.encode())])


def test_a_total_counts_the_records_that_landed_before_it(tmp_path):
    landing = Landing(tmp_path, "csv", "item STRING, amount DECIMAL(9,2)", header="true")
    landing.write("1", "item;amount\nbolt;1,25\nnut;2,50\n").update()
    landing.append("1", "Summe;3,75\n").update()
    assert landing.column("amount") == [Decimal("1.25"), Decimal("2.50")]
    assert landing.malformed == [(3, b"Summe;3,75")]


@pytest.mark.parametrize("row", [",,$", ",,EUR", "(no.),,[kg]", ",,km/h"])
def test_a_row_of_units_is_quarantined_and_sways_no_type(tmp_path, small_chunks, row):
    landing = land(tmp_path, f"{HEADER}{row}\n{RECORDS}")
    assert (landing.rows(), landing.malformed) == (ROWS, [(1, row.encode())])


@pytest.mark.parametrize(
    "content",
    [
        "firm,sales\nShell,5\nBP,7\nTotal,9\n",
        "firm,sales\nShell,5\nBP,0\nTotal,5\n",
        "age,n\nyoung,5\nold,7\nTotal,12\nyoung,1\nold,1\nTotal,2\n",
        "from,to\nUSD,EUR\nGBP,CHF\n",
        "size,n\nL,\nM,1\n",
        "a,b\n(1.50),\n2,3\n",
    ],
)
def test_records_that_look_alike_land(tmp_path, content):
    assert len(land(tmp_path, content).rows()) == content.count("\n") - 1


def test_with_a_mode_they_are_rows_as_in_spark(tmp_path):
    landing = land(tmp_path, f"{HEADER},,$\n{RECORDS}Total,,1003.75\n", mode="PERMISSIVE")
    assert landing.column("id") == [None, "1", "2", "3", "Total"]
