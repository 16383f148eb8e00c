"""However input is cut into updates, the tables are what plain Python makes of all of it."""

import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest

from assay.flows.append import stream
from assay.flows.landing import source_read

START = datetime(2026, 3, 2, 9)
NOW = "2026-03-02T13:00:00Z"

PIPELINE = """
    @dlt.table
    def raw():
        return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
                .schema("n INT, key STRING, at STRING, amount STRING").load("/landing"))

    def typed():
        return dlt.read_stream("raw").select(
            "n", "key", F.to_timestamp("at").alias("at"), F.col("amount").cast("int"))

    @dlt.table
    @dlt.expect_or_drop("positive", "amount > 0")
    @dlt.expect_or_drop("not_ahead", "at <= current_timestamp()")
    def firsts():
        return (typed().where("n % 7 <> 0").withWatermark("at", "10 minutes")
                .dropDuplicates(["key", "at"]))

    @dlt.table
    def hourly():
        return (dlt.read_stream("firsts").withWatermark("at", "10 minutes")
                .groupBy(F.window("at", "1 hour"), "key").agg(F.sum("amount").alias("total")))

    @dlt.table(partition_cols=["key"])
    @dlt.expect_or_drop("positive", "amount > 0")
    @assay.unique("key", latest_by="at")
    def latest():
        return typed()

    @dlt.table
    def one_per_amount():
        return dlt.read_stream("latest").dropDuplicates(["amount"]).select("n")

    @dlt.table
    def by_amount():
        return dlt.read("latest").groupBy("amount").count()
"""


def records(chance):
    made = []
    for n in range(1, 61):
        at = START + timedelta(minutes=30 * chance.randrange(7))
        at = chance.choice([at] * 8 + [None, at + timedelta(days=365)])
        amount = chance.choice([1, 2, 3, 1, 2, 3, -1, None])
        made.append({"n": n, "key": chance.choice([*"abcde", None]), "at": at, "amount": amount})
    return made


def expected_firsts(rows):
    seen, verdicts = set(), {}
    for row in (row for row in rows if row["n"] % 7):
        broken = []
        if not (row["amount"] or 0) > 0:
            broken.append("positive")
        if not row["at"] or row["at"].year > START.year:
            broken.append("not_ahead")
        verdicts[row["n"]] = "duplicate" if (row["key"], row["at"]) in seen else ",".join(broken)
        seen.add((row["key"], row["at"]))
    return verdicts


def expected_latest(rows):
    verdicts, versions = {}, defaultdict(dict)
    for row in rows:
        if not (row["amount"] or 0) > 0:
            verdicts[row["n"]] = "positive"
        elif row["at"] in versions[row["key"]]:
            verdicts[row["n"]] = "duplicate"
        else:
            versions[row["key"]][row["at"]] = row["n"]
            verdicts[row["n"]] = "superseded"
    for own in versions.values():
        verdicts[own[max(own, key=lambda at: at or datetime.min)]] = ""
    return verdicts


def verdicts_of(box, table):
    query = f"SELECT n, '' FROM {table} UNION ALL SELECT n, _reject_reason FROM quarantine({table})"
    rows = box.sql(query)
    assert len(rows) == len(dict(rows))
    return dict(rows)


def deliver(box, rows, chance):
    cuts = [0, *sorted(chance.sample(range(1, len(rows)), 5)), len(rows)]
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        lines = [{**row, "at": row["at"] and row["at"].isoformat()} for row in rows[start:end]]
        box.land(f"{start:03d}.json", *lines)
        if end == len(rows) or chance.random() < 0.6:
            box.run("--now", NOW)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_tables_equal_one_computation_over_all_input(box, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(source_read, "SLICE_FILES", 1)
        monkeypatch.setattr(stream, "SLICE_ROWS", 1)
    chance = random.Random(seed)
    rows = records(chance)
    box.pipeline(PIPELINE)
    deliver(box, rows, chance)

    firsts, latest = expected_firsts(rows), expected_latest(rows)
    assert verdicts_of(box, "firsts") == firsts
    assert verdicts_of(box, "latest") == latest

    totals = Counter()
    for row in rows:
        if firsts.get(row["n"]) == "":
            totals[row["at"].hour, row["key"]] += row["amount"]
    hourly = box.sql("SELECT hour(window.start), key, total FROM hourly")
    assert hourly == sorted(((*group, total) for group, total in totals.items()), key=repr)

    winners = [row for row in rows if latest[row["n"]] == ""]
    assert dict(box.sql("SELECT * FROM by_amount")) == Counter(row["amount"] for row in winners)
    first_of = {row["amount"]: row["n"] for row in reversed(winners)}
    assert verdicts_of(box, "one_per_amount") == {
        row["n"]: "" if first_of[row["amount"]] == row["n"] else "duplicate" for row in winners
    }

    ledger = box.sql("""
        SELECT table_name, sum(rows_written - rows_removed), sum(rows_read), sum(rows_filtered),
               count_if(rows_read <> rows_written + rows_quarantined + rows_filtered)
        FROM ledger() GROUP BY 1""")
    assert {row[0]: row[1] for row in ledger} == {t["name"]: t["rows"] for t in box.json("tables")}
    assert ("firsts", list(firsts.values()).count(""), 60, 60 // 7, 0) in ledger
    assert not any(row[4] for row in ledger)
