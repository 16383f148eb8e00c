"""A value is stored in a typed column only if it reads back the same."""

import json
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from connectors.files.landing import Landing

WIDENING = {"cloudFiles.schemaEvolutionMode": "addNewColumnsWithTypeWidening"}


def stream(root, format_, *files, **options):
    """Lands each list of values by itself, in a column `v`."""
    landing = Landing(root, f"cloudFiles.{format_}", inferColumnTypes="true", **options)
    for name, values in enumerate(files):
        deliver(landing, str(name), format_, values).update()
    return landing


def deliver(landing, name, format_, values):
    if format_ == "parquet":
        pq.write_table(pa.table({"v": values}), landing.folder / name)
        return landing
    if format_ == "json":
        return landing.write(name, "".join(f'{{"v":{value}}}\n' for value in values))
    return landing.write(name, "k,v\n" + "".join(f'a,"{value}"\n' for value in values))


def rescued(landing):
    texts = landing.column("_rescued_data")
    return [text and json.loads(text, parse_float=Decimal)["v"] for text in texts]


def type_of(landing):
    return landing.schema["v"].dataType.simpleString()


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("120", "007"),
        ("120", "(020)"),
        ("3000000000", "+4915112345678"),
        ("2.5", "007.5"),
        ("2.5", "9007199254740993"),
        ("2.5", "12345678901234.567"),
        ("2.5", "3.14159265358979323846"),
        ("2.5", "12E345"),
        ("2.5", "1e-400"),
        ("2.5", "1.234.567.890.123.456,78"),
        (str(10**20 + 1), "1.5"),
        ("2026-03-14", "2026-03-15 23:30:00"),
        ("2026-03-14", "2026-03-15T00:00:00+09:00"),
        ("2026-03-14 09:00:00", "2026-03-15 09:00:00.1234567"),
        ("2026-03-14 09:00:00", "2026-03-29 02:30:00"),
    ],
)
def test_text_that_an_inferred_type_would_alter_is_rescued(tmp_path, first, later):
    landing = stream(tmp_path / "later", "csv", [first], [later], timeZone="Europe/Berlin")
    assert (landing.column("v")[1], rescued(landing)) == (None, [None, later])
    at_once = stream(tmp_path / "once", "csv", [first, later], timeZone="Europe/Berlin")
    assert rescued(at_once) == [None, None]
    assert at_once.column("v")[1] in (
        later,
        datetime(2026, 3, 15, 22, 30, tzinfo=timezone.utc),
        datetime(2026, 3, 14, 15, tzinfo=timezone.utc),
    )


def test_other_spellings_of_the_same_value_fit_an_inferred_type(tmp_path):
    later = ["1,234.50", "(15.00)", "0.30000000000000004", "40.712775999999998", "1e300", "NaN"]
    got = stream(tmp_path / "1", "csv", ["2.5"], later).column("v")
    assert repr(got) == "[2.5, 1234.5, -15.0, 0.30000000000000004, 40.712776, 1e+300, nan]"
    days = stream(tmp_path / "2", "csv", ["2026-03-14"], ["14.03.2026", "2026-03-14 00:00"])
    assert days.column("v") == [date(2026, 3, 14)] * 3


def test_a_declared_type_goes_on_parsing_text(tmp_path):
    text = "n,unit price,day,other\n007,0.005,2026-03-15 23:30:00,007\n"
    expected = (7, Decimal("0.01"), date(2026, 3, 15))
    types = "n INT, unit_price DECIMAL(4,2), day DATE"
    given = Landing(tmp_path / "1", "csv", types + ", other STRING", header="true")
    assert given.write("a", text).update().rows() == [(*expected, "007")]
    hinted = Landing(tmp_path / "2", "cloudFiles.csv", inferColumnTypes="true", schemaHints=types)
    hinted.write("a", "n,unit price,day,other\n1,1,2026-01-01,1\n").update()
    assert hinted.write("b", text).update().rows()[1] == (*expected, None)


def test_a_hint_declares_one_field_and_not_its_neighbours(tmp_path):
    files = ['{"a":1.5,"b":1.5}'], ['{"a":9007199254740993,"b":9007199254740993}']
    landing = stream(tmp_path, "json", *files, schemaHints="v.A DOUBLE")
    assert landing.column("v")[1] == {"a": 2.0**53, "b": None}
    assert rescued(landing)[1] == {"b": 9007199254740993}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_long_ids_in_one_file_and_doubles_in_another(tmp_path, order):
    landing = Landing(tmp_path, "parquet", streaming=False)
    deliver(landing, order[0], "parquet", [[1234567890123456789]])
    deliver(landing, order[1], "parquet", [[5.0, None]]).update()
    assert sorted(landing.column("v")) == [[5, None], [1234567890123456789]]


def test_a_later_folder_is_held_if_its_value_would_change(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.json", inferColumnTypes="true")
    landing.write("m=11/a", '{"a":1}\n').update()
    landing.write("m=03/a", '{"a":1}\n').write("m=007/a", '{"a":1}\n').update()
    assert landing.column("m") == [3, 11]
    assert "m=007" in landing.cause


def test_a_value_that_its_folder_beats_is_rescued_if_it_is_another(tmp_path):
    landing = Landing(tmp_path, "read_files", format="csv", streaming=False)
    landing.write("v=03/a", "k,v\na,03\nb,3\nc,4\nd,x\ne,\n").update()
    assert (landing.column("v"), rescued(landing)) == ([3] * 5, [None, None, 4, "x", None])
    assert Landing(tmp_path, "csv", header="true").update().column("v") == [3] * 5


@pytest.mark.parametrize("lines", [1, 100])
def test_the_first_of_two_equal_keys_is_rescued(tmp_path, lines):
    text = '{"n":"x","n":2,"s":{"a":1,"a":2},"m":{"a":1,"a":2},"t":{"a":1,"a":2},"e":1,"e":1}\n'
    nested = '{"s":{"a":1,"a":2}}\n' * lines
    hints = "m MAP<STRING,INT>, t STRING"
    landing = Landing(tmp_path, "cloudFiles.json", inferColumnTypes="true", schemaHints=hints)
    landing.write("a", text + nested).update()
    row = (1, [("a", 2)], 2, {"a": 2}, '{"a":1,"a":2}')
    assert landing.rows()[0] == row
    assert landing.column("_rescued_data")[:2] == [
        '{"n":"x","s":{"a":1},"m":{"a":1,"a":2},"_file_path":"/landing/a"}',
        '{"s":{"a":1},"_file_path":"/landing/a"}',
    ]
    unrescued = Landing(tmp_path, "json", landing.types.replace(",_rescued_data:string", ""))
    assert unrescued.update().rows()[0] == row


def test_permissive_mode_does_not_make_null_of_what_an_inferred_type_would_alter(tmp_path):
    landing = stream(tmp_path, "csv", ["1"], ["007"], mode="PERMISSIVE", schemaEvolutionMode="none")
    assert (landing.column("v"), landing.malformed) == ([1], [(1, b'a,"007"')])


def test_parquet_values_are_rescued_with_every_digit(tmp_path):
    landing = stream(
        tmp_path,
        "parquet",
        [True],
        pa.array([1_790_000_000_000 * 10**3], pa.timestamp("ms", "UTC")),
        pa.array([1], pa.timestamp("ns")),
        pa.array([1], pa.time64("ns")),
        pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8())),
    )
    assert rescued(landing)[1:] == [
        "58692-11-03T14:13:20+00:00",
        "1970-01-01T00:00:00.000000001",
        "00:00:00.000000001",
        [["k", 1], ["k", 2]],
    ]


def test_parquet_text_and_bytes_stand_for_each_other_at_every_depth(tmp_path):
    later = [{"s": b"test", "b": "test"}, {"s": b"\xff"}]
    landing = stream(tmp_path, "parquet", [{"s": "a", "b": b"a", "z": 1}], later)
    assert landing.column("v")[1] == {"s": "test", "b": b"test", "z": None}
    assert rescued(landing) == [None, None, {"s": "/w=="}]


def test_parquet_text_that_is_not_utf8_is_rescued(tmp_path):
    landing = stream(tmp_path, "parquet", pa.array([b"ok", b"\xff"]).view(pa.string()))
    assert (landing.column("v"), rescued(landing)) == (["ok", None], [None, "/w=="])


def test_a_decimal_that_overflows_is_rescued(tmp_path):
    big = Decimal(718425023110033099359787619436700)
    landing = stream(tmp_path, "parquet", pa.array([1], pa.decimal128(38, 18)), [big])
    assert (landing.column("v"), rescued(landing)) == ([1, None], [None, big])


def test_a_map_with_a_key_that_does_not_fit_is_rescued_whole(tmp_path):
    narrow, wide = (pa.map_(key, pa.string()) for key in (pa.int8(), pa.int64()))
    later = pa.array([[(300, "b"), (1, "c")], None, [(2, "d")]], wide)
    landing = stream(tmp_path, "parquet", pa.array([[(1, "a")]], narrow), later)
    assert landing.column("v") == [[(1, "a")], None, None, [(2, "d")]]
    assert rescued(landing) == [None, {"300": "b", "1": "c"}, None, None]


def test_parquet_times_in_another_zone_than_utc(tmp_path):
    local = [datetime(2026, 3, 29, 1, 30), datetime(2026, 3, 29, 2, 30)]
    instant = datetime(2026, 3, 29, 0, 30, tzinfo=timezone.utc)
    landing = stream(tmp_path / "1", "parquet", [instant], local, timeZone="Europe/Berlin")
    assert landing.column("v") == [instant, instant, None]
    landing = stream(tmp_path / "2", "parquet", local[:1], [instant], timeZone="Europe/Berlin")
    assert rescued(landing) == [None, "2026-03-29T00:30:00+00:00"]


@pytest.mark.parametrize(
    ("format_", "first", "later", "kind", "misfits"),
    [
        ("json", ["10"], ["10.5", '"x"', "1e300"], "decimal(21,1)", ["x", Decimal("1e300")]),
        ("json", ['[{"a":1}]'], ['[{"a":0.25}]'], "array<struct<a:decimal(22,2)>>", []),
        ("csv", ["10"], ["3000000000", "n/a", "007"], "bigint", ["n/a", "007"]),
        ("csv", ["10"], ["10,5"], "double", []),
        ("csv", ["10"], ["10.5", "9007199254740993"], "decimal(17,1)", []),
        ("csv", ["2.5"], ["9007199254740993"], "double", ["9007199254740993"]),
        ("csv", ["2026-03-14"], ["2026-03-15 23:30:00"], "timestamp_ntz", []),
        ("csv", ["2026-03-14"], ["2026-03-15T23:30:00Z"], "date", ["2026-03-15T23:30:00Z"]),
        ("parquet", pa.array([1], pa.int32()), [2], "bigint", []),
        ("parquet", pa.array([1], pa.int32()), [Decimal("100.25")], "decimal(12,2)", []),
        ("parquet", [2**60], [5.0], "bigint", []),
        ("parquet", [2**60], [5.25], "decimal(22,2)", []),
        ("parquet", pa.array([1.5], pa.float32()), [0.1], "double", []),
    ],
)
def test_types_widen_to_hold_what_they_can(tmp_path, format_, first, later, kind, misfits):
    landing = stream(tmp_path, format_, first, later, **WIDENING)
    assert (type_of(landing), [value for value in rescued(landing) if value]) == (kind, misfits)


def test_a_hinted_type_does_not_widen(tmp_path):
    landing = stream(tmp_path, "json", ["1"], ["1.5"], schemaHints="v INT", **WIDENING)
    assert (type_of(landing), rescued(landing)) == ("int", [None, Decimal("1.5")])
