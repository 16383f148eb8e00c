"""Scripts and a pipeline share a lake."""

import pyarrow.parquet as pq
from deltalake import DeltaTable

UPSERT = """
    CREATE TABLE IF NOT EXISTS people (id INT, name STRING) LOCATION '/lake/people';
    MERGE INTO people USING (SELECT * FROM read_files('/landing/$file', format => 'json')) new
    ON people.id = new.id
    WHEN MATCHED AND new.name IS NULL THEN DELETE
    WHEN MATCHED THEN UPDATE SET *
    WHEN NOT MATCHED THEN INSERT *
"""
FOLLOWERS = """
    @dlt.table
    def by_name():
        return spark.readStream.table("people").select("id", F.upper("name").alias("name"))

    @dlt.table
    def by_path():
        return spark.read.format("delta").load("/lake/people").groupBy("name").count()
"""


def test_a_pipeline_follows_a_scripts_table_and_neither_writes_to_the_others(box):
    box.write("assay.yml", "paths: {/landing: landing, /lake: lake}")
    box.write("upsert.sql", UPSERT)
    box.pipeline(FOLLOWERS)
    box.land("1.json", *({"id": n, "name": name} for n, name in enumerate(["ann", "bo", "cy"])))
    box.land("2.json", {"id": 0, "name": "di"}, {"id": 1, "name": None}, "{broken")
    for file in ("1.json", "2.json"):
        box.assay("exec", "upsert.sql", f"file={file}")
        assert "no longer in the code" not in box.run().said
    assert box.sql("SELECT * FROM by_name") == [(0, "DI"), (2, "CY")]
    assert box.sql("SELECT * FROM by_path") == [("cy", 1), ("di", 1)]
    counts = "table_name, rows_read, rows_written, rows_quarantined, rows_removed"
    assert box.sql(
        f"SELECT {counts} FROM ledger() WHERE update_id > 2 AND table_name <> 'by_path'"
    ) == [
        ("by_name", 1, 1, 0, 2),
        ("people", 3, 1, 1, 2),
    ]
    assert [row["command"] for row in box.json("history", "people")] == ["exec upsert.sql"] * 3
    files = DeltaTable(box.root / "lake/people").file_uris()
    assert sorted(pq.read_table(files)["name"].to_pylist()) == ["cy", "di"]

    box.write("back.sql", "RESTORE people TO VERSION AS OF 1; DELETE FROM by_name")
    said = box.assay("exec", "back.sql", code=1).err
    assert "back.sql:1: `by_name` is the pipeline's table" in said
    box.run()
    assert box.sql("SELECT name FROM by_name") == [("ANN",), ("BO",), ("CY",)]

    box.pipeline("@dlt.table\ndef people(): return spark.range(1)")
    assert "`people` is a script's table" in box.run(code=2).err


def test_restore_takes_back_what_a_script_derived(box):
    box.write("copy.sql", "CREATE TABLE a AS SELECT 1 n; CREATE TABLE b AS SELECT * FROM a")
    box.write("more.sql", "INSERT INTO a VALUES (2); INSERT INTO b SELECT n * 10 FROM a")
    box.assay("exec", "copy.sql")
    box.assay("exec", "more.sql")
    box.assay("restore", "--update", "1")
    assert box.sql("SELECT 'a', n FROM a UNION ALL SELECT 'b', n FROM b") == [
        ("a", 1),
        ("a", 2),
        ("b", 1),
    ]


def test_erasure_reaches_a_scripts_tables_or_stops(box):
    job = """
        CREATE TABLE raw AS SELECT name FROM json.`/landing/a.json`;
        CREATE TABLE loud AS SELECT upper(name) AS name FROM raw;
        CREATE TABLE pairs AS SELECT a.name, b.name AS other FROM raw a, raw b
    """
    box.write("job.sql", job)
    box.land("a.json", {"name": "ann"}, {"name": "bo"})
    box.assay("exec", "job.sql")
    erase = ("erase", "raw", "--where", "name = 'ann'", "--yes")
    assert (
        "pairs` may hold values of these rows. A script wrote it" in box.assay(*erase, code=2).err
    )
    box.assay("drop", "pairs")
    box.assay(*erase)
    assert box.sql("SELECT * FROM raw UNION ALL SELECT * FROM loud") == [("BO",), ("bo",)]
