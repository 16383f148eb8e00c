from deltalake import DeltaTable

from assay.execution import file_layout
from assay.lake.lake import Lake
from assay.project.project import open_project
from assay.runner import auto_compaction
from sandbox import landing_table


def test_files_are_merged_up_to_their_working_size_and_no_further(box, monkeypatch):
    monkeypatch.setattr(auto_compaction, "FEWEST_FILES", 2)
    monkeypatch.setattr(file_layout, "FILE_ROWS", 6)
    box.pipeline(landing_table("id INT"))
    for number, rows in enumerate([5, 4, 1, 2, 1]):
        box.land(f"{number}.csv", *["1"] * rows)
        box.run()
    files = DeltaTable(box.root / ".assay/default/raw").get_add_actions()
    assert sorted(files["num_records"].to_pylist()) == [1, 3, 4, 5]


def test_lists_of_removed_rows_do_not_pile_up_and_a_restore_still_follows(box, monkeypatch):
    monkeypatch.setattr(auto_compaction, "FEWEST_FILES", 2)
    box.pipeline(
        landing_table("id INT"),
        """
        dlt.table(lambda: dlt.read("raw").groupBy("id").count(), name="counts")
        dlt.table(lambda: dlt.read("counts").where("count > 1"), name="often")
        """,
    )
    for number in range(6):
        box.land(f"{number}.csv", "1", str(number + 2))
        box.run()
    counts = Lake(open_project(box.root).storage).snapshot.tables["main.default.counts"]
    assert len(counts.files_of("rows-removed")) <= 2
    box.assay("restore", "--update", 3)
    assert box.sql("SELECT * FROM often") == [(1, 3)]
    box.run()
    assert box.sql("SELECT * FROM often") == [(1, 6)]
    later = "SELECT DISTINCT mode FROM ledger() WHERE table_name = 'often' AND update_id > 7"
    assert box.sql(later) == [("incremental",)]
