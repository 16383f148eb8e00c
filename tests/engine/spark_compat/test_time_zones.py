"""In a session with summer time, timestamps follow the clock as Python's zoneinfo has it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from assay.engine.engine import Engine
from assay.errors import UnsupportedError
from assay.logical.tree import Relation
from assay.sql.lower import lower

ZONE = ZoneInfo("America/New_York")
TEXTS = [
    "2024-03-09 12:00:00",  # the next day has 23 hours
    "2024-11-02 23:30:00",
    "2099-12-31 23:00:00",
    "2100-07-01 00:30:00",  # Sail knows no summer time from here on
    "9999-07-01 00:30:00",
]
EXPECTED = {
    "unix_seconds(ts)": lambda it: int(it.timestamp()),
    "string(ts)": lambda it: f"{it:%Y-%m-%d %H:%M:%S}",
    "string(CAST(ts AS TIMESTAMP_NTZ))": lambda it: f"{it:%Y-%m-%d %H:%M:%S}",
    "ts = CAST(CAST(written AS TIMESTAMP_NTZ) AS TIMESTAMP)": lambda _: True,
    "ts = to_timestamp(written, 'yyyy-MM-dd HH:mm:ss')": lambda _: True,
    "to_date(ts)": lambda it: it.date(),
    "hour(ts)": lambda it: it.hour,
    "date_format(ts, 'HH xx')": lambda it: f"{it:%H %z}",
    "date_format(ts, 'z')": lambda it: it.tzname(),
    "unix_seconds(date_trunc('day', ts))": lambda it: it.replace(hour=0, minute=0).timestamp(),
    "unix_seconds(ts + INTERVAL 1 DAY)": lambda it: (it + timedelta(days=1)).timestamp(),
    "unix_seconds(timestampadd(HOUR, 24, ts))": lambda it: it.timestamp() + 86_400,
    "ts + INTERVAL 1 DAY - ts": lambda _: timedelta(days=1),
}


@pytest.fixture(scope="module")
def select():
    engine = Engine({"spark.sql.session.timeZone": ZONE.key})

    def select(*columns):
        rows = ", ".join(f"('{text}')" for text in TEXTS)
        table = f"SELECT written, timestamp(written) AS ts FROM VALUES {rows} AS t(written)"
        listed = ", ".join(f"{it} AS c{at}" for at, it in enumerate(columns))
        plan = Relation()
        plan.sql.query = f"SELECT {listed} FROM ({table}) ORDER BY written"
        return [it.to_pylist() for it in engine.collect(lower(plan, engine.schema)).columns]

    yield select
    engine.close()


def test_timestamps_follow_the_clock_in_any_year(select):
    clocks = [datetime.fromisoformat(text).replace(tzinfo=ZONE) for text in TEXTS]
    expected = {sql: list(map(value, clocks)) for sql, value in EXPECTED.items()}
    assert dict(zip(EXPECTED, select(*EXPECTED), strict=True)) == expected


def test_today_is_the_day_in_the_sessions_zone(select):
    before = datetime.now(ZONE).date()
    (today, *_), (tomorrow, *_) = select("DATE'today'", "CAST(' Tomorrow' AS DATE)")
    assert today in (before, datetime.now(ZONE).date())
    assert tomorrow == today + timedelta(days=1)


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("string(unhex(concat('FF', hex(written))))", "not UTF-8"),
        ("string(make_interval(0, 0, 0, 0, year(ts) * 10000))", "292 years"),
        ("CAST(written AS TIME(2))", r"STRING to TIME\(2\)"),
    ],
)
def test_what_arrow_cannot_hold_is_refused(select, sql, named):
    with pytest.raises(UnsupportedError, match=named):
        select(sql)
