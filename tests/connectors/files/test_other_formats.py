import json
from datetime import datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from connectors.files.landing import Landing


def write(landing, name, columns, **how):
    pq.write_table(pa.table(columns), landing.folder / name, **how)
    return landing


def test_text_has_a_row_for_each_line(tmp_path):
    landing = Landing(tmp_path, "text").write("a", "a,1\r\n\r\né\r".encode() + b"\xff\n").update()
    assert (landing.column("value"), landing.malformed) == (["a,1", "", "é"], [(4, b"\xff")])
    landing.write("a", "a;b\nc;")
    assert Landing(tmp_path, "text", lineSep=";").update().column("value") == ["a", "b\nc"]
    assert Landing(tmp_path, "text", wholetext="true").update().column("value") == ["a;b\nc;"]


def test_binary_files_are_kept_as_stored(tmp_path):
    landing = Landing(tmp_path, "binaryFile").write("a.gz", b"\x1f\x8b\0").update()
    assert landing.rows("path", "length", "content") == [("/landing/a.gz", 3, b"\x1f\x8b\0")]
    assert "rewritten" in landing.append("a.gz", b"x").update().cause


def test_parquet_types_are_sparks(tmp_path):
    moment = datetime(2026, 3, 14, 9, tzinfo=timezone.utc)
    columns = {
        "u": pa.array([2**64 - 1], pa.uint64()),
        "c": pa.array(["a"]).dictionary_encode(),
        "t": pa.array([moment], pa.timestamp("ns", "Asia/Tokyo")),
        "m": pa.array([[("k", [1])]], pa.map_(pa.string(), pa.large_list(pa.int8()))),
        "s": pa.array([{"t": moment}], pa.struct([("t", pa.timestamp("ns", "UTC"))])),
        "n": pa.nulls(1),
    }
    landing = write(Landing(tmp_path, "parquet"), "a", columns).update()
    assert landing.types == (
        "u:decimal(20,0),c:string,t:timestamp,m:map<string,array<tinyint>>,"
        "s:struct<t:timestamp>,n:string"
    )
    assert landing.rows() == [(Decimal(2**64 - 1), "a", moment, [("k", [1])], {"t": moment}, None)]


def test_sparks_own_timestamps_are_instants(tmp_path):
    landing = Landing(tmp_path, "parquet", timeZone="Asia/Tokyo")
    write(landing, "a", {"t": [datetime(1500, 1, 1)]}, use_deprecated_int96_timestamps=True)
    assert landing.update().column("t") == [datetime(1500, 1, 1, tzinfo=timezone.utc)]


def test_parquet_files_that_differ(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.parquet")
    write(landing, "1", {"n": pa.array([1], pa.int32()), "o": [{"a": 1}]}).update()
    write(landing, "2", {"N": [2, 2**40], "o": [{"b": "x", "a": 2}, None], "new": [True, None]})
    landing.write("3", "not Parquet").update()
    assert landing.rows()[1:] == [(2, {"a": 2, "b": "x"}, True), (None, None, None)]
    assert json.loads(landing.column("_rescued_data")[2])["n"] == 2**40
    assert "not Parquet" in landing.cause


def test_a_parquet_misfit_with_no_rescue_column_holds_its_file(tmp_path):
    landing = write(Landing(tmp_path, "parquet", "n INT"), "a", {"n": [1.0, 1.5]}).update()
    assert "record 2" in landing.cause


def test_corrupt_files_can_be_passed_over(tmp_path):
    landing = Landing(tmp_path, "parquet", "n INT", ignoreCorruptFiles="true").write("a", "junk")
    assert (landing.update().held, landing.rows()) == ({}, [])
    assert write(landing, "a", {"n": [1]}).update().rows() == [(1,)]


def test_bytes_that_are_not_text_are_rescued_alone(tmp_path):
    landing = Landing(tmp_path, "parquet", "s STRING", rescuedDataColumn="r")
    assert write(landing, "a", {"s": [b"ok", b"\xff"]}).update().column("s") == ["ok", None]
    assert json.loads(landing.column("r")[1])["s"] == "/w=="
