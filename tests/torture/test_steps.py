"""Whichever step fails, the lake is as before or as after, for Assay and for other tools."""

import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from deltalake import DeltaTable

from assay.errors import AssayError, UpdateError
from assay.lake.lake import Lake
from assay.lake.store import Store
from assay.operations.erase import purge
from lake import shop
from torture import faults, steps

_later = []


@pytest.fixture
def later(stocked, tmp_path_factory):
    """The shop's lake after one more update, which changes all three tables."""
    if not _later:
        box = shop.copy(stocked, tmp_path_factory.mktemp("later"))
        box.land("4.csv", "6,ann,1")
        box.run()
        _later.append(box.root / ".assay")
    return _later[0]


def killed_lakes(job, box, out, *model):
    subprocess.run(
        [sys.executable, steps.__file__, job, box.root / ".assay", out, *model], check=True
    )
    return sorted(out.iterdir())


def contents(root):
    """Each table's files, once its Delta log is seen to list the same files as the journal."""
    lake, found = Lake(root), {}
    for name, table in lake.snapshot.tables.items():
        logged = DeltaTable(root / table.location).file_uris()
        assert {Path(uri).name for uri in logged} == {Path(f.path).name for f in table.files_of()}
        assert all(lake.store.size(file.path) == file.size for file in table.files)
        found[name] = sorted(repr(file.but(path="")) for file in table.files)
    return found


def parquet_files(root):
    return sum("pins" not in path.parts for path in root.rglob("*.parquet"))


@pytest.mark.slow
def test_a_kill_at_each_step_of_publishing_and_of_recovery(stocked, later, tmp_path_factory):
    before = stocked.root / ".assay"
    ends = [(contents(root), parquet_files(root)) for root in (before, later)]
    outcomes = []
    for root in killed_lakes("publish", stocked, tmp_path_factory.mktemp("kills"), later):
        seen = contents(root)
        steps.recover(root)
        outcomes.append(ends.index((seen, parquet_files(root))))
    assert outcomes.count(0) > 10
    assert outcomes.count(1) > 10


@pytest.mark.parametrize("fault", [faults.fill_disk, faults.interrupt])
def test_a_fault_is_reported_as_what_it_was(stocked, later, tmp_path, fault):
    before, after = contents(stocked.root / ".assay"), contents(later)
    reported = set()
    for step in count(1, 4):
        root = steps.linked_copy(stocked.root / ".assay", tmp_path / f"step-{step}")
        error = None
        with faults.failing(step, fault, lasting=fault is faults.fill_disk) as made:
            try:
                steps.publish(root, later)
            except (AssayError, KeyboardInterrupt) as raised:
                error = raised
        if len(made) < step:
            break
        reported.add(type(error))
        if isinstance(error, KeyboardInterrupt):
            assert contents(root) in (before, after)
        else:
            assert contents(root) == (before if isinstance(error, UpdateError) else after)
    assert reported >= (
        {UpdateError, AssayError} if fault is faults.fill_disk else {KeyboardInterrupt}
    )


def test_a_run_that_is_published_never_says_otherwise(stocked, monkeypatch):
    put = Store.put_if_absent

    def full_after_the_journal(store, path, data):
        if "totals/_delta_log" in path:
            faults.fill_disk("link")
        return put(store, path, data)

    stocked.land("4.csv", "6,ann,1")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "put_if_absent", full_after_the_journal)
        said = stocked.run(code=1).said
    assert "Update 4 is published" in said
    assert "Not published" not in said
    assert ("ann", 11) in shop.rows(stocked, "totals")
    stocked.assay("tables")
    assert ("ann", 12) in shop.rows(stocked, "totals")


def test_files_and_folders_are_synced_before_the_journal_entry(stocked, later, monkeypatch):
    root, events = stocked.root / ".assay", []
    monkeypatch.setattr("assay.storage.local_path._sync", events.append)
    steps.publish(root, later)
    entry = Lake(root).journal.entry(Lake(root).snapshot.number)
    added = [root / file.path for change in entry.changes for file in change.table.files]
    committing = next(n for n, path in enumerate(events) if path.parent.name == "journal")
    assert {*added, *(path.parent for path in added)} <= set(events[:committing]) != set()
    assert root / "_assay/journal" in events[committing:]


def test_kills_while_the_past_is_cleaned(stocked, tmp_path_factory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(purge, "clean_past", lambda *arguments: None)
        stocked.assay("erase", "raw", "--where", "who = 'bob'", "--yes")
    present = contents(stocked.root / ".assay")
    lakes = killed_lakes("scrub", stocked, tmp_path_factory.mktemp("kills"))
    assert len(lakes) > 3
    for root in lakes:
        assert contents(root) == present
        steps.scrub(root)
        assert shop.files_holding(root, "bob") == []
        assert shop.query(DeltaTable(root / "default/raw", version=0)) == [(1, "ann", 10)]
