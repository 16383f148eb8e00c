from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from connectors.files.landing import Landing


@pytest.mark.parametrize("typed", ["false", "true"])
@pytest.mark.parametrize(
    ("header", "hint", "column"),
    [
        ("Order Id", "order_id", "order_id"),
        ("order-id", "`Order ID`", "Order ID"),
        (" OrderId ", "order_id", "order_id"),
        ("ORDER_ID", "order_id", "ORDER_ID"),
    ],
)
def test_a_hint_matches_a_header_as_a_column_does(tmp_path, header, hint, column, typed):
    options = {"schemaHints": f"{hint} SMALLINT", "inferColumnTypes": typed}
    landing = Landing(tmp_path, "cloudFiles.csv", **options)
    landing.write("1", f"{header},city\n101,Porto\n").update()
    landing.write("2", "city,Order_id,more\nOslo,102,x\n").update()
    assert landing.types.startswith(f"{column}:smallint,city:string,_rescued_data")
    assert landing.rows() == [(101, "Porto", None), (102, "Oslo", "x")]


def test_each_hint_takes_the_closest_name(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", schemaHints="a_b INT, cd INT, c_d DOUBLE")
    landing.write("1", "A B,a_b,c_d\n1,2,3\n").update()
    assert landing.rows("A B", "a_b", "cd", "c_d") == [("1", 2, None, 3.0)]


def test_a_hint_that_comes_later_types_the_column_that_has_landed(tmp_path):
    first = Landing(tmp_path, "cloudFiles.csv").write("1", "Order Id\n1\n").update()
    later = Landing(tmp_path, "cloudFiles.csv", schemaHints="order_id INT")
    later.schema = first.schema
    assert later.update().types == "Order Id:int,_rescued_data:string"


@pytest.mark.parametrize("typed", ["false", "true"])
def test_a_hint_reaches_nested_fields_in_any_case(tmp_path, typed):
    hints = "user.home.since DATE, items.ELEMENT.qty INT"
    landing = Landing(tmp_path, "cloudFiles.json", schemaHints=hints, inferColumnTypes=typed)
    landing.write("1", '{"User":{"Home":{"Since":"2000-01-02","At":"x"}},"Items":[{"Qty":2}]}\n')
    assert landing.update().rows("User", "Items", "_rescued_data") == [
        ({"Home": {"At": "x", "Since": date(2000, 1, 2)}}, [{"Qty": 2}], None)
    ]


def test_a_hint_chooses_between_the_cases_of_a_key(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.json", schemaHints="ID INT, u.N INT")
    landing.write("1", '{"id":1,"u":{"n":2}}\n{"ID":3,"u":{"N":4}}\n').update()
    assert landing.rows("ID", "u") == [(None, {"N": None}), (3, {"N": 4})]
    assert landing.column("_rescued_data")[0].startswith('{"id":1,"u":{"n":2}')


def test_a_hint_matches_parquet_in_any_case(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.parquet", schemaHints="id STRING, u.n STRING")
    pq.write_table(pa.table({"ID": [1], "U": [{"N": 2}]}), landing.folder / "1")
    assert landing.update().rows("ID", "U") == [("1", {"N": "2"})]
