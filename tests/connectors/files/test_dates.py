"""Dates and times in text: patterns, zones and far years."""

import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from assay.connectors.files.options.parser import parse_options
from assay.connectors.files.values import scalars
from assay.connectors.files.values.local_times import in_zone
from assay.engine.python_values import values_of
from assay.engine.spark_compat.rowwise.time_patterns import format_moment, parse_moment
from assay.errors import CodeError
from assay.monitoring.rows.value_text import as_text
from connectors.files.landing import Landing

INSTANT = pa.timestamp("us", "UTC")
ZONE = "America/New_York"


def read(texts, kind=INSTANT, **options):
    plain = {name.lower(): value for name, value in options.items()}
    return scalars.read_strictly(
        pa.array(texts), kind, parse_options("csv", plain, None, False).values
    )


@pytest.mark.parametrize(
    ("pattern", "text", "wanted"),
    [
        ("yyyy-MM-dd hh:mm", "2024-03-05 12:30", "2024-03-05 00:30:00"),
        ("yyyy-MM-dd hh:mm", "2024-03-05 13:30", None),
        ("yyyy-MM-dd hh:mm", "2024-03-05T13:30:01Z", "2024-03-05 13:30:01"),
        ("yyyy-MM-dd kk:mm", "2024-03-05 24:30", "2024-03-05 00:30:00"),
        ("yyyy-DDD", "2024-366", "2024-12-31 00:00:00"),
        ("yyyy-dd-MM", "2024-03-05", "2024-05-03 00:00:00"),
        ("d/M/yy z", "5/3/99 PST", "2099-03-05 08:00:00"),
        # Spark reads none of these, and each can mean only one time.
        ("dd/MM/yyyy HH:mm", "5/3/2024 9:30", "2024-03-05 09:30:00"),
        ("dd MMM uuuu hh:mm aa", "05 March 2024 01:30 pm", "2024-03-05 13:30:00"),
        ("EEE MMM dd HH:mm Z yyyy", "Tue Mar 05 12:30 +01:00 2024", "2024-03-05 11:30:00"),
        ("yyyyMMddHHmmssSSS", "20240305123001500", "2024-03-05 12:30:01.500000"),
        ("yyyyMMdd", "2024111", None),
    ],
)
def test_a_pattern_means_what_it_means_in_spark(pattern, text, wanted):
    (found,) = values_of(read([text], timestampFormat=pattern))
    assert (found and as_text(found)) == wanted


@pytest.mark.parametrize(
    "pattern",
    [
        "yyyy-MM-dd HH:mm:ss",
        "yyyy-MM-dd hh:mm:ss",
        "yyyy-mm-dd",
        "yyyy-MM-dd HH:ss",
        "yyyy-MM-dd'T'HH:mm:ss'Z'",
        "yyyy-MM-dd'T'HH:mm:ss[.SSS][XXX]",
        "d MMMM y K:m a G",
    ],
)
def test_a_reader_agrees_with_to_timestamp(pattern):
    dice = random.Random(pattern)
    instants = [dice.randrange(-(2**bits), 2**bits) for bits in (52, 56, 61) for _ in range(60)]
    texts = [format_moment(instant, pattern, ZONE) for instant in instants]
    wanted = [parse_moment(text, pattern, ZONE) for text in texts]
    assert None not in wanted
    assert read(texts, timestampFormat=pattern, timeZone=ZONE).cast("int64").to_pylist() == wanted


@pytest.mark.parametrize("form", ["csv", "json"])
def test_the_readers_take_the_pattern(tmp_path, form):
    landing = Landing(tmp_path, form, "t TIMESTAMP", timestampFormat="yyyy-MM-dd hh:mm")
    landing.write("a", "2024-03-05 12:30\n" if form == "csv" else '{"t": "2024-03-05 12:30"}\n')
    assert landing.update().column("t") == [datetime(2024, 3, 5, 0, 30, tzinfo=timezone.utc)]


def test_any_year_is_read_as_spark_writes_it():
    texts = ["-0044-03-15", "0000-12-31", "1970-01-01", "+58692-11-03"]
    assert list(map(as_text, values_of(read(texts, pa.date32())))) == texts
    assert as_text(*values_of(read(["9999-07-01 12:00"], timeZone=ZONE))) == "9999-07-01 16:00:00"
    assert read(["+999999-01-01", "20266-03-14"]).null_count == 2


@pytest.mark.parametrize("name", [ZONE, "Australia/Lord_Howe", "America/Sao_Paulo"])
@pytest.mark.parametrize("year", [1883, 2018, 2040])
def test_local_times_are_placed_by_the_zones_rules(name, year):
    zone = ZoneInfo(name)
    clocks = [datetime(year, 1, 1) + timedelta(minutes=137 * step) for step in range(3_800)]
    instants = [clock.replace(tzinfo=zone).astimezone(timezone.utc) for clock in clocks]
    wanted = [
        instant if instant.astimezone(zone).replace(tzinfo=None) == clock else None
        for instant, clock in zip(instants, clocks, strict=True)
    ]
    assert in_zone(pa.array([*clocks, None]), name).to_pylist() == [*wanted, None]


@pytest.mark.parametrize(("pattern", "named"), [("YYYY-ww", "`YYYY`"), ("yyyy]", "not a valid")])
def test_a_wrong_pattern_is_named(pattern, named):
    with pytest.raises(CodeError, match=named):
        read([], dateFormat=pattern)
