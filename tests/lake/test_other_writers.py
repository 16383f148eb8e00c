import shutil
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from assay.lake.delta import log_writer
from lake.shop import RAW, SALES, TOTALS, delta, lake_of, lose_origins, query, rows, vacuum

LATEST = [("ann", 11), ("bob", 20), ("cy", 100)]


def test_a_second_writer_leaves_and_readers_go_on(stocked):
    with lake_of(stocked).writing():
        staged = stocked.write(".assay/_assay/staging/draft/rows.parquet", "at work")
        for command in (["run"], ["maintain"]):
            assert "Another Assay command" in stocked.assay(*command, code=2).said
        assert stocked.sql("SELECT * FROM totals") == LATEST
        assert staged.exists()


@pytest.mark.parametrize("vacuumed", [False, True])
def test_a_compaction_is_taken_in_while_followers_are_behind(stocked, vacuumed):
    stocked.land("4.csv", "6,ann,1000")
    stocked.run("--refresh", "raw")
    for name in ("raw", "sales", "totals"):
        delta(stocked, name).optimize.compact()
        if vacuumed:
            vacuum(delta(stocked, name))
    assert stocked.one("SELECT count(*) FROM raw") == 7
    stocked.land("5.csv", "7,bob,5")
    stocked.run()
    assert rows(stocked, "totals") == [("ann", 1011), ("bob", 25), ("cy", 100)]
    assert len(rows(stocked, "raw")) == 8

    stocked.land("3.csv", "5,cy,55")
    stocked.assay("reload", "/landing/3.csv")
    assert rows(stocked, "totals") == [("ann", 1011), ("bob", 25), ("cy", 55)]


def test_rows_that_have_lost_their_origins_are_neither_lost_nor_repeated(stocked):
    stocked.pipeline(RAW, "@dlt.table\ndef copied(): return dlt.read_stream('raw')")
    stocked.run()
    stocked.land("4.csv", "6,ann,1000")
    stocked.run("--refresh", "raw")
    lose_origins(stocked, "raw")
    assert "lost their origins" in stocked.run().said
    assert rows(stocked, "copied") == rows(stocked, "raw")
    stocked.land("3.csv", "5,cy,55")
    assert "lost their origins" in stocked.assay("reload", "/landing/3.csv", code=1).said
    assert len(rows(stocked, "raw")) == 7


def test_a_derived_table_regains_the_origins_that_it_has_lost(stocked):
    lose_origins(stocked, "sales")
    stocked.land("3.csv", "5,cy,55")
    stocked.assay("reload", "/landing/3.csv")
    assert rows(stocked, "totals") == [*LATEST[:2], ("cy", 55)]


def test_commits_that_change_no_row_are_taken_in_even_when_the_log_was_cleaned(stocked):
    vacuum(delta(stocked, "totals"))
    delta(stocked, "totals").alter.set_table_properties({"delta.checkpointInterval": "5"})
    delta(stocked, "totals").create_checkpoint()
    for old in sorted((stocked.root / ".assay/default/totals/_delta_log").glob("*.json"))[:-1]:
        old.unlink()
    stocked.land("4.csv", "6,ann,1")
    stocked.run()
    assert rows(stocked, "totals") == [("ann", 12), *LATEST[1:]]
    assert stocked.table("totals")["version"] == delta(stocked, "totals").version()


def test_a_change_to_the_data_stops_all_writing_until_it_is_overruled(stocked):
    delta(stocked, "sales").delete("who = 'bob'")
    stocked.land("4.csv", "6,ann,1")
    said = stocked.run(code=2).said
    assert "Another tool has changed the rows" in said
    assert "maintain --overrule" in said
    assert "Another tool" in stocked.assay("tables").err
    assert (len(rows(stocked, "raw")), len(rows(stocked, "sales"))) == (6, 3)
    stocked.assay("maintain", "--overrule", "sales")
    stocked.run()
    assert (2, "bob", 20) in rows(stocked, "sales")
    assert rows(stocked, "totals") == [("ann", 12), *LATEST[1:]]


def test_a_change_that_is_taken_in_reaches_the_followers(stocked):
    delta(stocked, "raw").delete("id = 5")
    schema = pa.schema({"id": pa.int32(), "who": pa.string(), "amount": pa.int32()})
    added = pa.Table.from_pylist([{"id": 9, "who": "dee", "amount": 9}], schema)
    write_deltalake(delta(stocked, "raw"), added, mode="append")
    stocked.assay("maintain", "--take-in", "raw")
    stocked.run()
    assert rows(stocked, "totals") == [*LATEST[:2], ("dee", 9)]


def test_other_columns_can_only_be_overruled(stocked):
    write_deltalake(
        delta(stocked, "totals"), pa.table({"x": [1]}), mode="overwrite", schema_mode="overwrite"
    )
    assert "cannot be taken in" in stocked.assay("maintain", "--take-in", "totals", code=2).said
    stocked.assay("maintain", "--overrule", "totals")
    assert rows(stocked, "totals") == LATEST


def test_a_compaction_that_takes_the_version_of_a_published_update_loses_nothing(
    stocked, monkeypatch
):
    commit = log_writer.commit

    def overtaken(store, entry, change):
        if change.table.name.endswith("raw") and delta(stocked, "raw").version() == 2:
            delta(stocked, "raw").optimize.compact()
        return commit(store, entry, change)

    monkeypatch.setattr(log_writer, "commit", overtaken)
    stocked.land("4.csv", "6,ann,1")
    stocked.run()
    assert len(rows(stocked, "raw")) == 7
    assert rows(stocked, "totals") == [("ann", 12), *LATEST[1:]]


def test_a_table_whose_folder_was_deleted_is_rebuilt(stocked):
    shutil.rmtree(stocked.root / ".assay/default/totals")
    assert "missing" in stocked.assay("sql", "SELECT * FROM totals", code=1).said
    stocked.run("--full-refresh", "totals")
    assert rows(stocked, "totals") == LATEST


@pytest.fixture
def outside(tmp_path_factory):
    """On another file system, where the machine has one."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as made:
        yield Path(made)


def test_a_table_may_lie_outside_the_lake_but_never_on_another(stocked, outside):
    stocked.write("assay.yml", f"paths: {{/landing: landing, /mnt/out: {outside}}}")
    write_deltalake(outside / "taken", pa.table({"x": [1]}))
    placed = '@dlt.table(path="/mnt/out/{}")\n' + (
        '@dlt.expect_or_drop("small", "amount < 15")\ndef far(): return dlt.read_stream("sales")'
    )
    stocked.pipeline(RAW, SALES, TOTALS, placed.format("taken"))
    assert "has not made" in stocked.run(code=1).said
    assert query(DeltaTable(outside / "taken")) == [(1,)]

    stocked.pipeline(RAW, SALES, TOTALS, placed.format("free"))
    stocked.run()
    stocked.land("4.csv", "6,ann,1")
    stocked.run()
    stocked.assay("maintain", "--now", "2099-01-01")
    stocked.assay("maintain", "--now", "2099-03-01")
    assert query(DeltaTable(outside / "free"), "SELECT id FROM t") == [(1,), (4,), (6,)]
    assert len(list((outside / "free").rglob("?" * 32 + ".parquet"))) == 1
    assert stocked.one("SELECT count(*) FROM quarantine(far)") == 2
