"""Parquet as Spark, Hive, Impala and Athena write it."""

import io
import struct
from datetime import date, datetime, timezone

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from assay.lake.parquet import rebase, thrift
from assay.lake.parquet.reader import ParquetReader
from assay.lake.parquet.thrift import Value
from connectors.files.landing import Landing

UTC = timezone.utc
INSTANT = pa.timestamp("us", "UTC")
LEGACY = {"org.apache.spark.version": "3.5.1", "org.apache.spark.legacyDateTime": ""}
PLAIN = {"compression": "none", "use_dictionary": False, "write_statistics": False}
JULIAN_YEAR_ONE = -719_164
DAY = 86_400_000_000
REPETITION, NAME, CHILDREN, CONVERTED, LOGICAL = 3, 4, 5, 6, 10


def parquet(columns, footer=None, **how):
    table, file = pa.table(columns), io.BytesIO()
    with pq.ParquetWriter(file, table.schema, store_schema=False, **how) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(footer or {})
    return file.getvalue()


def with_schema(data, edit):
    """`edit` changes the list of the footer's schema elements."""
    file = io.BytesIO(data)
    fields, rest = thrift.split(thrift.read_footer(file), 2)
    edit(fields[2].content[1])
    return data[: file.tell()] + thrift.framed(thrift.joined(fields, rest))


def landed(tmp_path, data, **options):
    return Landing(tmp_path, "parquet", **options).write("a", data).update()


def test_int96_is_an_instant_at_every_depth(tmp_path):
    last = datetime(9999, 12, 31, 23, 59, 59, 999_999, UTC)
    columns = {"t": [last, None], "s": [{"n": 1, "t": [last, None]}, None]}
    columns["m"] = pa.array([[("k", last)], None], pa.map_(pa.string(), INSTANT))
    data = parquet(columns, use_deprecated_int96_timestamps=True)
    landing = landed(tmp_path, data, timeZone="Asia/Tokyo")
    assert (
        landing.types == "t:timestamp,s:struct<n:bigint,t:array<timestamp>>,m:map<string,timestamp>"
    )
    assert landing.rows() == [(last, {"n": 1, "t": [last, None]}, [("k", last)]), (None,) * 3]


@pytest.mark.parametrize("day", [-3_000_000, 20_000_000])
def test_int96_holds_years_that_python_does_not(day):
    marker = struct.pack("<qi", 0, 2_440_588)
    data = parquet({"t": pa.array([0], INSTANT)}, use_deprecated_int96_timestamps=True, **PLAIN)
    data = data.replace(marker, struct.pack("<qi", 5_000, 2_440_588 + day))
    (batch,) = ParquetReader(io.BytesIO(data)).batches(10)
    assert batch[0][0].value == day * DAY + 5


def test_each_julian_day_keeps_its_name():
    lengths = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    day, stored, wanted = JULIAN_YEAR_ONE, [], []
    for year in range(1, 1582):
        for month, length in enumerate(lengths, 1):
            length += month == 2 and year % 4 == 0
            first = (date(year, month, 1) - date(1970, 1, 1)).days
            stored += [day, day + length - 1]
            wanted += [first, first + length - 1]  # a leap day that we lack is 1 March
            day += length
    assert rebase.rebase_days(np.array(stored)).tolist() == wanted


@pytest.mark.parametrize(
    ("footer", "options", "wanted"),
    [
        (LEGACY, {}, 1),
        (LEGACY, {"datetimeRebaseMode": "CORRECTED"}, 1),
        ({"org.apache.spark.version": "2.4.8"}, {}, 1),
        ({}, {"datetimeRebaseMode": "legacy"}, 1),
        ({"org.apache.spark.version": "3.0.0"}, {"datetimeRebaseMode": "LEGACY"}, -1),
        ({}, {}, -1),
    ],
)
def test_the_footer_names_the_calendar_or_else_the_option(tmp_path, footer, options, wanted):
    days = pa.array([JULIAN_YEAR_ONE + 10, 0, None], pa.date32())
    times = pa.array([[(JULIAN_YEAR_ONE + 10) * DAY + 7], [7], None], pa.list_(INSTANT))
    assert landed(tmp_path, parquet({"d": days, "t": times}, footer), **options).rows() == [
        (date(1, 1, 10 + wanted), [datetime(1, 1, 10 + wanted, microsecond=7, tzinfo=UTC)]),
        (date(1970, 1, 1), [datetime(1970, 1, 1, microsecond=7, tzinfo=UTC)]),
        (None, None),
    ]


def test_a_legacy_time_keeps_what_the_writers_clock_showed(tmp_path):
    midnight = pa.array([-5_364_633_600_000_000], INSTANT)  # 1800, at today's offset of -08:00
    footer = LEGACY | {"org.apache.spark.timeZone": "America/Los_Angeles"}
    found = landed(tmp_path, parquet({"t": midnight}, footer)).column("t")
    assert found == [datetime(1800, 1, 1, 7, 52, 58, tzinfo=UTC)]


def test_exception_mode_holds_only_a_file_with_old_dates(tmp_path):
    landing = Landing(tmp_path, "parquet", "d DATE", datetimeRebaseMode="EXCEPTION")
    landing.write("new", parquet({"d": [date(1582, 10, 15)]}))
    landing.write("old", parquet({"d": [date(1582, 10, 14)]})).update()
    assert landing.column("d") == [date(1582, 10, 15)]
    assert "datetimeRebaseMode" in landing.cause


def test_a_page_that_fails_its_checksum_holds_its_file(tmp_path):
    data = parquet({"n": [123_456_789]}, write_page_checksum=True, **PLAIN)
    landing = Landing(tmp_path, "parquet", "n LONG").write("good", data)
    landing.write("bad", data.replace(struct.pack("<q", 123_456_789), struct.pack("<q", 1)))
    assert landing.update().column("n") == [123_456_789]
    assert "checksum" in landing.cause


def athena_map(keys):
    """Its levels are those of a list of pairs whose keys are optional."""
    pair = pa.struct([("key", pa.string()), ("value", pa.int64())])
    pairs = pa.list_(pa.field("element", pair, nullable=False))
    rows = [{"m": [{"key": key, "value": 1} for key in keys]}, {"m": None}, None]

    def edit(elements):
        _, _, group, repeated, element, _, _ = elements
        group[CONVERTED], repeated[CHILDREN] = Value(thrift.I32, 1), element[CHILDREN]
        del group[LOGICAL], elements[4]

    return with_schema(parquet({"s": pa.array(rows, pa.struct([("m", pairs)]))}), edit)


def test_a_map_may_declare_its_keys_optional(tmp_path):
    landing = landed(tmp_path, athena_map(["a", "b"]))
    assert landing.types == "s:struct<m:map<string,bigint>>"
    assert landing.column("s") == [{"m": [("a", 1), ("b", 1)]}, {"m": None}, None]


def test_levels_that_the_footer_miscounts_end_no_process(tmp_path):
    def optional(elements):
        elements[3][REPETITION] = Value(thrift.I32, 1)

    lists = pa.array([[1, 2]], pa.list_(pa.field("element", pa.int32(), False)))
    landing = Landing(tmp_path, "parquet", "a ARRAY<INT>")
    held = landing.write("a", with_schema(parquet({"a": lists}), optional)).update()
    assert "damaged" in held.cause


def test_a_null_key_holds_its_file(tmp_path):
    landing = Landing(tmp_path, "parquet", "s STRUCT<m: MAP<STRING, LONG>>")
    assert "NULL key" in landing.write("a", athena_map(["a", None])).update().cause


def test_a_list_may_have_two_levels(tmp_path):
    def edit(elements):
        elements[3] |= {REPETITION: Value(thrift.I32, 2), NAME: Value(thrift.BINARY, b"array")}
        del elements[2]

    lists = pa.array([[1, 2], [], None], pa.list_(pa.field("element", pa.int32(), False)))
    landing = landed(tmp_path, with_schema(parquet({"a": lists}), edit))
    assert (landing.types, landing.column("a")) == ("a:array<int>", [[1, 2], [], None])
