from lake.shop import RAW, SALES, TOTALS, day, delta, lake_of, rows, state

LATEST = [("ann", 11), ("bob", 20), ("cy", 100)]
MAY = "2026-05-01T00:00:00Z"


def unlisted(box):
    listed = {f.path for table in lake_of(box).snapshot.tables.values() for f in table.files}
    lake = box.root / ".assay"
    found = (path for path in lake.rglob("*.parquet") if not {"_delta_log", "pins"} & {*path.parts})
    return {path.relative_to(lake).as_posix() for path in found} - listed


def test_compaction_keeps_origins_and_disturbs_no_downstream_table(stocked):
    stocked.land("4.csv", "6,ann,1000", "1,dup,1")
    stocked.run("--refresh", "raw", "--now", day(4))
    stocked.assay("maintain", "--now", day(5))
    for name in ("raw", "sales", "totals"):
        parts = [file.part for file in state(stocked, name).files if "-removed" not in file.part]
        assert len(set(parts) - {"inputs"}) == len(parts) - parts.count("inputs")
    log = stocked.root / ".assay/default/raw/_delta_log"
    assert '"dataChange": true' not in (log / f"{4:020d}.json").read_text()
    assert (log / f"{4:020d}.checkpoint.parquet").exists()
    assert len(delta(stocked, "raw").file_uris()) == 1

    stocked.run("--now", day(6))
    ledger = "SELECT rows_read, mode FROM ledger() WHERE update_id = 6 AND table_name = 'sales'"
    assert stocked.sql(ledger) == [(2, "append")]
    origins = stocked.sql("SELECT _origin.source, _origin.record FROM quarantine(sales)")
    assert origins == [("/landing/1.csv", 3), ("/landing/2.csv", 2), ("/landing/4.csv", 2)]
    stocked.assay("restore", "--update", 1)
    stocked.run()
    assert rows(stocked, "totals") == [("ann", 1011), *LATEST[1:]]


def test_files_go_when_they_are_past_the_retention_and_no_query_runs(stocked):
    stray = stocked.write(f".assay/default/raw/{'0' * 32}.parquet", "left by a crash")
    foreign = stocked.write(".assay/default/raw/part-0.snappy.parquet", "not committed yet")
    stocked.assay("maintain", "--now", day(20))
    assert not stray.exists()
    assert foreign.exists()
    foreign.unlink()
    assert stocked.one("SELECT sum(total) FROM totals VERSION AS OF 0") == 30

    kept = unlisted(stocked)
    with lake_of(stocked).store.locks.reading():
        assert "A query is running" in stocked.assay("maintain", "--now", MAY).said
    assert unlisted(stocked) == kept != set()

    stocked.assay("maintain", "--now", MAY)
    assert unlisted(stocked) == set()
    assert not state(stocked, "totals").files_of("rows-removed")
    assert "expired" in stocked.assay("sql", "SELECT * FROM totals VERSION AS OF 0", code=2).said
    assert "expired" in stocked.assay("restore", "--update", 1, code=2).said
    assert rows(stocked, "totals") == LATEST
    assert "Nothing new" in stocked.run().said


def test_a_table_that_is_behind_keeps_the_removals_that_it_needs(stocked):
    stocked.land("3.csv", "5,cy,55")
    stocked.pipeline(RAW)
    stocked.assay("reload", "/landing/3.csv", "--now", day(4))
    stocked.assay("maintain", "--now", MAY)
    stocked.pipeline(RAW, SALES, TOTALS)
    stocked.run()
    assert rows(stocked, "totals") == [*LATEST[:2], ("cy", 55)]
    assert stocked.sql("SELECT DISTINCT mode FROM ledger() WHERE table_name = 'sales'") == [
        ("append",)
    ]


def test_a_dropped_table_goes_with_the_retention(stocked):
    stocked.pipeline(RAW, SALES)
    stocked.assay("drop", "totals", "--now", day(4))
    stocked.assay("maintain", "--now", day(5))
    assert rows(stocked, "totals", 2) == LATEST
    stocked.assay("maintain", "--now", MAY)
    assert not (stocked.root / ".assay/default/totals").exists()
    stocked.pipeline(RAW, SALES, TOTALS)
    stocked.run()
    assert rows(stocked, "totals", 0) == LATEST


def test_expiry_takes_nothing_from_other_tables_and_bars_what_would(stocked):
    paths = "paths: {/landing: landing}\n"
    stocked.write("assay.yml", paths + "expire_rows: {sales: 1}")
    assert "cannot expire" in stocked.assay("maintain", code=2).said
    stocked.write("assay.yml", paths + "expire_rows: {raw: 7}\nexpire_quarantine: {sales: 8}")
    stocked.land("0.csv", "6,unread,1")
    stocked.run("--refresh", "raw", "--now", day(1))

    said = stocked.assay("maintain", "--now", "2026-03-09T12:00:00Z").said
    assert "raw: 5 rows expired" in said
    assert "quarantine(sales): 1 row expired" in said
    assert rows(stocked, "raw") == [(5, "cy", 100), (6, "unread", 1)]
    stocked.run()
    expected = [*LATEST, ("unread", 1)]
    assert rows(stocked, "totals") == expected

    assert "expired" in stocked.run("--full-refresh", "sales", code=2).said
    assert "expired" in stocked.assay("restore", "--update", 1, code=2).said
    stocked.land("1.csv", "9,ann,10")
    assert "expired" in stocked.assay("reload", "/landing/1.csv", code=1).said
    assert rows(stocked, "totals") == expected


def test_a_view_that_is_younger_than_the_expiry_can_be_computed_again(box):
    box.write("assay.yml", "paths: {/landing: landing}\nexpire_rows: {raw: 1}\n")
    box.pipeline(RAW)
    box.land("1.csv", "1,ann,10")
    box.run("--now", day(1))
    box.assay("maintain", "--now", day(5))
    box.land("2.csv", "2,bob,20")
    for column in ("id", "amount"):
        box.pipeline(RAW, f'dlt.table(name="v")(lambda: dlt.read("raw").select("{column}"))')
        box.run()
    assert box.sql("SELECT * FROM v") == [(20,)]


def test_rows_that_an_aggregate_is_computed_from_cannot_expire(stocked):
    stocked.pipeline(RAW, TOTALS.replace("sales", "raw"))
    stocked.write("assay.yml", "paths: {/landing: landing}\nexpire_rows: {raw: 7}")
    assert "would lose history" in stocked.assay("maintain", code=2).said
    assert len(rows(stocked, "raw")) == 6
