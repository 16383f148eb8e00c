"""A lake that has lost files, or that cannot be written."""

import errno
import json
import os
import shutil

import pytest

from assay.lake.journal.files import JournalError
from lake import shop

TOTALS = [("ann", 11), ("bob", 20), ("cy", 100)]
COMMANDS = (
    ["run"],
    ["tables"],
    ["history"],
    ["sql", "SELECT * FROM totals"],
    ["maintain", "--overrule", "raw,sales,totals"],
    ["restore", "--update", 1],
    ["erase", "raw", "--where", "id = 1", "--yes"],
)
DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "other JSON": lambda path: path.write_text("{}"),
    "a changed digit": lambda path: path.write_text(
        path.read_text().replace('"inputs":', '"inputs":1', 1)
    ),
    "another entry": lambda path: shutil.copy(path.with_stem(f"{1:020d}"), path),
}


def entry(box, number, folder="journal"):
    return box.root / f".assay/_assay/{folder}/{number:020d}.json"


def contents(box):
    return {path: path.read_bytes() for path in (box.root / ".assay").rglob("*") if path.is_file()}


@pytest.mark.parametrize("number", [3, 6])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_lost_entry_stops_every_command_until_it_is_put_back(stocked, damage, number):
    whole = contents(stocked)
    DAMAGES[damage](entry(stocked, number))
    damaged = contents(stocked)
    for command in COMMANDS:
        said = stocked.assay(*command, code=1)
        assert f"Entry {number} of the journal is" in said.err
        assert "--repair-journal" in said.err
        assert not said.out
    assert contents(stocked) == damaged
    assert entry(stocked, number).name in stocked.assay("maintain", "--repair-journal").said
    assert contents(stocked) == whole


def test_a_deleted_journal_is_put_back_and_the_lake_goes_on(stocked):
    stocked.write("assay.yml", "paths: {/landing: landing}\non_problem: cat > told.json\n")
    shutil.rmtree(entry(stocked, 1).parent)
    stocked.land("4.csv", "6,dee,1")
    stocked.run(code=1)
    assert "journal is missing" in json.loads((stocked.root / "told.json").read_text())["text"]
    stocked.assay("maintain", "--repair-journal")
    stocked.run()
    assert shop.rows(stocked, "totals") == [*TOTALS, ("dee", 1)]


@pytest.mark.parametrize("number", [1, 3, 6])
def test_a_loss_is_found_in_a_lake_without_copies(stocked, number):
    shutil.rmtree(entry(stocked, 1, "journal-copy").parent)
    backup = entry(stocked, number).read_bytes()
    entry(stocked, number).unlink()
    for command in (["tables"], ["maintain", "--repair-journal"]):
        said = stocked.assay(*command, code=1).said
        assert f"Entry {number} of the journal is missing" in said
        assert "from a backup" in said
    entry(stocked, number).write_bytes(backup)
    assert stocked.table("totals")["rows"] == 3


def test_maintain_makes_the_copies_and_nothing_before_the_checkpoint_is_passed_over(stocked):
    entry(stocked, 2, "journal-copy").unlink()
    entry(stocked, 3, "journal-copy").write_text("")
    stocked.assay("maintain")
    entry(stocked, 2).unlink()
    assert "Entry 2 of the journal is missing" in stocked.run(code=1).said
    stocked.assay("maintain", "--repair-journal")
    entry(stocked, 3).write_text("")
    before = contents(stocked)
    for command in (["history"], ["maintain"], ["sql", "SELECT * FROM ledger()"]):
        assert "Entry 3 of the journal is damaged" in stocked.assay(*command, code=1).said
    assert contents(stocked) == before
    stocked.write(".assay/_assay/journal/checkpoint.json", "[]")
    assert "checkpoint of the journal is damaged" in stocked.assay("tables", code=1).said
    stocked.assay("maintain", "--repair-journal")
    assert len(stocked.json("history")) == 4


def test_a_lake_that_is_open_already_does_not_use_a_lost_number_again(stocked):
    lake = shop.lake_of(stocked)
    stocked.assay("maintain")
    entry(stocked, 7).unlink()
    with pytest.raises(JournalError, match="Entry 7"), lake.writing():
        pass


def test_a_damaged_parquet_file_is_named_and_its_table_is_rebuilt(stocked):
    def first_file(name):
        return stocked.root / ".assay" / shop.state(stocked, name).files_of()[0].path

    path = first_file("raw")
    whole = path.read_bytes()
    spoilt = b"\xff" * 60
    for data in (b"", whole[:-9], whole[:-60] + spoilt, whole[:4] + spoilt + whole[64:]):
        path.write_bytes(data)
        said = stocked.assay("sql", "SELECT * FROM raw", code=1).said
        assert f"A file of the lake is damaged: {path}" in said
        assert "--full-refresh" in said
    assert str(path) in stocked.assay("maintain", code=1).said
    first_file("sales").write_bytes(b"PAR1")
    stocked.run("--full-refresh", "raw")
    assert stocked.sql("SELECT * FROM totals") == TOTALS


def test_a_read_only_lake_is_named(stocked, monkeypatch):
    def refusing(path, flags, *more, opening=os.open, **options):
        """Permissions do not bind root, who runs the tests in CI."""
        if ".assay" in str(path) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return opening(path, flags, *more, **options)

    monkeypatch.setattr(os, "open", refusing)
    said = stocked.run(code=2).said
    assert f"The lake is read-only: {stocked.root}/.assay/_assay/lock" in said
    assert "--storage" in said


@pytest.mark.parametrize("content", [b"", bytes(100)])
def test_a_damaged_delta_commit_is_written_again(stocked, content):
    commits = sorted(stocked.root.glob(".assay/default/totals/_delta_log/0*.json"))
    whole = {path: path.read_bytes() for path in (commits[0], commits[-1])}
    for path in whole:
        path.write_bytes(content)
    assert shop.rows(stocked, "raw")
    assert commits[0].name in stocked.assay("maintain", "--repair-journal").said
    assert {path: path.read_bytes() for path in whole} == whole
