import json
import shutil
from pathlib import Path

import pytest

from assay.lake.journal.files import FORMAT
from lake.shop import RAW, SALES, TOTALS, rows

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_lake_of_each_format_is_opened_and_continued(box, number):
    shutil.copytree(STORED / f"format-{number}/lake", box.root / ".assay")
    shutil.copytree(STORED / f"format-{number}/landing", box.root / "landing", dirs_exist_ok=True)
    box.pipeline(RAW, SALES, TOTALS)
    assert box.sql("SELECT * FROM totals") == [("ann", 11), ("bob", 20), ("cy", 100)]
    box.land("6.csv", "7,bob,2", "1,dee,1")
    box.run()
    expected = [("ann", 11), ("bob", 22), ("cy", 105)]
    assert rows(box, "totals") == expected
    read = box.sql("SELECT table_name, rows_read FROM ledger() WHERE update_id = 9")
    assert read[:2] == [("raw", 2), ("sales", 3)]
    assert box.one("SELECT count(*) FROM quarantine(sales)") == 3
    assert box.one("SELECT count(*) FROM raw VERSION AS OF 0") == 3
    box.run("--full-refresh-all")
    assert rows(box, "totals") == expected


def test_a_newer_lake_is_refused_untouched(stocked):
    def files():
        found = (stocked.root / ".assay").rglob("*")
        return {path: path.stat().st_mtime_ns for path in found}

    stocked.write(f".assay/_assay/journal/{7:020d}.json", json.dumps({"format": FORMAT + 1}))
    stocked.land("4.csv", "6,ann,1")
    before = files()
    for command in (["run"], ["tables"], ["maintain"], ["restore", "--update", 1]):
        assert "Upgrade Assay" in stocked.assay(*command, code=2).said
    assert files() == before


def test_a_moved_lake_goes_on_working(stocked):
    moved = (stocked.root / ".assay").rename(stocked.root / "a [new] 100% place")
    stocked.land("4.csv", "6,ann,1")
    stocked.run("--storage", moved)
    stocked.assay("maintain", "--storage", moved)
    moved.rename(stocked.root / ".assay")
    assert rows(stocked, "totals") == [("ann", 12), ("bob", 20), ("cy", 100)]
