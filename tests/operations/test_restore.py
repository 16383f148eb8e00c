import getpass
import subprocess

from assay.planner.provenance import HIDDEN, without_secrets
from lake.shop import RAW, SALES, TOTALS, day, rows

LATEST = [("ann", 11), ("bob", 20), ("cy", 100)]


def test_old_versions_are_read_by_number_and_by_the_clock_of_the_update(stocked):
    assert stocked.one("SELECT count(*) FROM raw VERSION AS OF 1") == 5
    assert stocked.one("SELECT sum(total) FROM totals TIMESTAMP AS OF '2026-03-02 12:00:00'") == 31
    for clause, says in [
        ("VERSION AS OF 9", "latest is 2"),
        ("TIMESTAMP AS OF '2026-02-01'", "did not exist"),
        ("TIMESTAMP AS OF 'soon'", "not a time"),
    ]:
        assert says in stocked.assay("sql", f"SELECT * FROM totals {clause}", code=2).said


def test_a_restore_leaves_bronze_names_the_unread_input_and_can_be_undone(stocked):
    said = stocked.assay("restore", "totals", "--version", 0).said
    assert "2.csv, /landing/3.csv" in said
    assert "1.csv" not in said
    assert rows(stocked, "totals") == [("ann", 10), ("bob", 20)]
    assert len(rows(stocked, "raw")) == 6
    assert stocked.sql("SELECT _reject_reason FROM quarantine(sales)") == [("positive",)]
    assert "Nothing to do" in stocked.assay("restore", "--update", 1).said

    stocked.assay("restore", "--update", 3)
    assert rows(stocked, "totals") == LATEST
    assert "Nothing new" in stocked.run().said

    stocked.assay("restore", "--update", 1)
    stocked.run()
    assert rows(stocked, "totals") == LATEST
    assert stocked.one("SELECT count(*) FROM quarantine(sales)") == 2
    net = "SELECT table_name, sum(rows_written - rows_removed) FROM ledger() GROUP BY 1"
    assert stocked.sql(net) == [("raw", 6), ("sales", 4), ("totals", 3)]


def test_a_restore_that_makes_no_sense_is_refused(stocked):
    assert "latest is 3" in stocked.assay("restore", "--update", 7, code=2).said
    assert "landing table" in stocked.assay("restore", "raw", "--version", 0, code=2).said
    assert "--update N" in stocked.assay("restore", code=2).said


def test_a_restore_empties_newer_tables_and_follows_a_refresh_of_bronze(stocked):
    stocked.pipeline(RAW, SALES, TOTALS, "@dlt.table\ndef newer(): return dlt.read_stream('sales')")
    stocked.run("--full-refresh", "raw")
    stocked.assay("restore", "--update", 2)
    assert rows(stocked, "newer") == []
    stocked.run()
    assert rows(stocked, "totals") == LATEST
    assert rows(stocked, "newer") == rows(stocked, "sales")


def test_a_restore_keeps_what_derived_tables_have_landed(stocked):
    stocked.pipeline(
        RAW,
        """
        def extra(folder):
            return spark.readStream.schema("id INT, who STRING, amount INT").json(folder)

        @dlt.table
        def joined():
            return extra("joined").join(dlt.read("raw").select("id"), "id")

        dlt.create_streaming_table("both")
        dlt.append_flow(target="both", name="a")(lambda: dlt.read_stream("raw"))
        dlt.append_flow(target="both", name="b")(lambda: extra("direct"))
        """,
    )
    for number in (1, 2):
        text = f'{{"id": {number}, "who": "x", "amount": 1}}\n{{broken\n'
        files = [stocked.write(f"{name}/{number}.json", text) for name in ("joined", "direct")]
        stocked.land(f"more{number}.csv", f"1{number},dee,1")
        stocked.run()
        for file in files:
            file.unlink()
    before = rows(stocked, "joined"), rows(stocked, "both")

    stocked.assay("restore", "--update", 4)
    assert (len(rows(stocked, "joined")), len(rows(stocked, "both"))) == (1, 9)
    stocked.run()
    assert (rows(stocked, "joined"), rows(stocked, "both")) == before
    counts = (
        "SELECT count(*) FROM quarantine(joined) UNION ALL SELECT count(*) FROM quarantine(both)"
    )
    assert stocked.sql(counts) == [(2,), (2,)]


def test_a_dropped_table_can_come_back_and_its_files_are_still_named(stocked):
    assert "still declares" in stocked.assay("drop", "raw", code=2).said
    stocked.pipeline(SALES, TOTALS)
    assert "`sales` still reads" in stocked.assay("drop", "raw", code=2).said
    stocked.pipeline(TOTALS)
    stocked.assay("drop", "raw")
    assert [table["name"] for table in stocked.json("tables")] == ["sales", "totals"]
    assert rows(stocked, "raw") == []
    sources = stocked.sql("SELECT _origin.source FROM quarantine(sales)")
    assert sources == [("/landing/1.csv",), ("/landing/2.csv",)]

    stocked.assay("restore", "--update", 3)
    assert len(rows(stocked, "raw")) == 6

    stocked.assay("drop", "raw")
    stocked.pipeline(RAW, SALES, TOTALS)
    stocked.run()
    assert len(rows(stocked, "raw")) == 6
    assert rows(stocked, "totals") == LATEST
    assert stocked.one("SELECT count(*) FROM quarantine(sales)") == 2


def test_the_history_keeps_who_ran_what_and_no_secret(stocked):
    git = ["git", "-C", stocked.root, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "x"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    stocked.land("4.csv", "6,ann,1")
    stocked.run("--now", day(4), "--conf", "limit=5", "--conf", "db.password=hunter2")
    latest, earlier = stocked.json("history")[:2]
    assert (latest["user"], latest["git_commit"]) == (getpass.getuser(), commit)
    assert latest["now"].startswith("2026-03-04")
    assert latest["code"] == earlier["code"] is not None
    assert [rule["condition"] for rule in latest["rules"]] == ["amount > 0"]
    assert latest["settings"]["configuration"] == {"limit": "5", "db.password": HIDDEN}
    assert commit[:8] in stocked.assay("history").out


def test_secrets_are_recognized_by_their_keys_and_by_their_form():
    secret = {
        "fs.azure.account.key.x": "hunter2",
        "apiKey": "hunter2",
        "kafka.sasl.jaas.config": "hunter2",
        "url": "postgresql://ann:hunter2@db/shop",
        "jdbc": "jdbc:sqlserver://db;user=ann;password=hunter2",
        "blob": "https://store/box?sv=1&sig=hunter2",
        "hub": "Endpoint=sb://hub/;SharedAccessKey=hunter2",
    }
    plain = {"source": "abfss://box@store.example/landing", "keys": "id", "limit": "5"}
    assert "hunter2" not in str(without_secrets(secret))
    assert without_secrets(plain) == plain
