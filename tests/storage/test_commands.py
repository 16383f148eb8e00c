"""The commands, on a lake in a bucket."""

import os

import pytest

from assay.storage.file_system import storage_path
from object_stores import SECRET
from sandbox import landing_table
from storage.small_lake import DERIVED, ON_S3, RAW, contents

pytestmark = pytest.mark.stores


def test_a_lake_is_updated_restored_reloaded_and_maintained(lake, box):
    box.pipeline(RAW, DERIVED)
    lake.settings("retention_days: 0\n")
    lake.land("a [1] %20#?é.csv", "1,ann,1.5\n-2,bob,1.5\n3,cy,NaN\nno,good,at,all\n")
    box.run()
    lake.land("day=2/b.csv", "10,dee,2\n")
    box.run()
    assert box.sql("SELECT big, count FROM gold.totals") == [(False, 2), (True, 1)]
    assert box.one("SELECT count(*) FROM raw WHERE isnan(x)") == 1
    assert "Nothing new" in box.run().said

    box.assay("restore", "--update", "1")
    assert lake.seen_by_others("default/clean") == [1, 3]

    lake.land("day=2/b.csv", "11,eve,2\n")
    assert "rewritten" in box.run(code=3).said
    box.assay("reload", "/landing/day=2/b.csv")
    box.assay("maintain")
    assert lake.ids("clean") == lake.seen_by_others("default/clean") == [1, 3, 11]
    assert lake.seen_by_others("gold/totals", "count") == [1, 2]
    assert len([name for name in lake.files("default/clean") if "/" not in name]) == 1
    assert "_delta_log/_last_checkpoint" in lake.files("default/clean")
    assert lake.files("_assay/staging") == []
    assert SECRET not in contents(lake.url)
    assert {path.name for path in box.root.iterdir()} == {"assay.yml", "pipeline.py", "landing"}


@ON_S3
def test_the_commands_that_look_write_nothing(lake, box, server):
    box.pipeline(RAW, DERIVED)
    lake.land("a.csv", "1,ann,1\n")
    box.run()
    lake.land("b.csv", "20,bob,2\n")
    server.proxy.requests.clear()
    assert "gold.totals" in box.assay("plan", "--diff", "--new-input").said
    assert "a.csv" in box.assay("trace", "gold.totals", "--where", "NOT big").said
    assert "name" in box.assay("profile", "raw").said
    assert box.json("status") == []
    assert {method for method, _ in server.proxy.requests} == {"GET", "HEAD"}


@ON_S3
def test_a_script_writes_and_drops_a_table(lake, box):
    box.write("make.py", 'spark.range(2).write.saveAsTable("made")')
    box.assay("exec", "make.py")
    assert lake.seen_by_others("default/made") == [0, 1]
    box.write("drop.py", 'spark.sql("DROP TABLE made")')
    box.assay("exec", "drop.py")
    assert box.json("tables") == []


@ON_S3
def test_an_erased_value_is_in_no_object(lake, box):
    lake.land("a.csv", "1,annabel,1\n2,roberta,2\n")
    box.run()
    storage_path(f"{lake.url}/_assay/staging/2-killed/x").put(b"annabel")
    assert "annabel" in contents(f"{lake.url}/default")
    box.assay("erase", "raw", "--where", "id = 1", "--yes")
    assert "annabel" not in contents(lake.url)
    assert lake.seen_by_others("default/raw") == [2]


@ON_S3
def test_a_dropped_table_leaves_no_value_in_its_place_and_can_be_made_again(lake, box):
    by_name = """
        @dlt.table(partition_cols=["name"])
        def people(): return spark.read.table("raw").withColumn("loud", F.upper("name"))
    """
    box.pipeline(RAW, by_name)
    lake.land("a.csv", "1,annabel,1\n")
    box.run()
    box.assay("maintain")
    box.pipeline(RAW)
    lake.settings("retention_days: 0\n")
    box.assay("drop", "people")
    box.assay("maintain")
    assert "annabel" not in contents(f"{lake.url}/default/people").lower()
    box.pipeline(RAW, by_name)
    box.run()
    assert lake.seen_by_others("default/people") == [1]


@ON_S3
@pytest.mark.parametrize("rest", ["in a bucket", "in a folder"])
def test_golds_place_holds_nothing_but_gold(lake, box, server, rest):
    gold = f"{server.new_bucket()}/shared"
    box.pipeline(RAW, DERIVED)
    lake.url = lake.url if rest == "in a bucket" else "lake"
    lake.settings(f"schema_storage: {{Gold: {gold}/}}\n")
    lake.land("private.csv", "1,annabel,1\n-2,roberta,2\n")
    box.run()
    assert box.table("gold.totals")["location"] == f"{gold}/totals"
    assert box.sql("SELECT count FROM gold.totals") == [(1,)]
    assert {name.split("/")[0] for name in storage_path(gold).files()} == {"totals"}
    held = contents(gold)
    assert "'count': 1" in held
    assert not any(word in held for word in ("annabel", "roberta", "private.csv", "positive"))

    box.run("--storage", box.root / "trial")
    assert contents(gold) == held


@ON_S3
def test_a_landing_folder_is_listed_past_its_first_page(box, bucket, server):
    for number in range(1001):
        server.proxy.forward("PUT", f"/{bucket[5:]}/in/{number:04}.log", b"x")
    server.proxy.forward("PUT", f"/{bucket[5:]}/in/")  # as the S3 console marks a folder
    storage_path(f"{bucket}/in/last.csv").put(b"7\n")
    box.write("assay.yml", f"paths: {{'{bucket}': '{bucket}'}}\n")
    box.pipeline(landing_table("id int", path=f"{bucket}/in/*.csv"))
    box.run()
    assert box.sql("SELECT id FROM raw") == [(7,)]
    assert any("continuation-token" in path for _, path in server.proxy.requests)


@ON_S3
def test_a_bucket_in_the_code_is_not_asked_until_it_is_mapped(box, bucket, server):
    box.pipeline(landing_table("id int", path=f"{bucket}/in"))
    assert "not mapped" in box.run(code=2).said
    assert server.proxy.requests == []


def test_the_endpoint_setting_reaches_the_lake_and_the_engine(lake, box, server, monkeypatch):
    name = {"s3": "AWS_ENDPOINT_URL", "azure": "AZURE_STORAGE_ENDPOINT"}[server.cloud]
    lake.land("a.csv", "1,ann,1\n")
    monkeypatch.setenv(name, os.environ["AWS_METADATA_ENDPOINT"])  # a closed port on loopback
    lake.settings(f"endpoints: {{{server.cloud}: '{server.endpoint}'}}\n")
    box.run()
    assert lake.ids() == [1]


def test_a_gap_in_the_journal_is_named_and_repaired(lake, box):
    box.pipeline(RAW, DERIVED)
    lake.land("a.csv", "1,ann,1\n")
    box.run()
    first = f"_assay/journal/{1:020d}.json"
    storage_path(f"{lake.url}/{first}").delete()
    assert first in box.run(code=1).said
    box.assay("maintain", "--repair-journal")
    assert lake.ids("clean") == [1]


@ON_S3
def test_a_missing_bucket_and_a_missing_file_are_named(lake, box):
    assert "does not exist" in box.run("--storage", "s3://no-such-bucket/lake", code=2).said
    assert "Nothing lies under" in box.run(code=3).said
    lake.land("a.csv", "1,ann,1\n")
    box.run()
    storage_path(f"{lake.bucket}/in/a.csv").delete()
    assert "Nothing new" in box.run().said
    (name,) = (name for name in lake.files("default/raw") if name.endswith(".parquet"))
    storage_path(f"{lake.url}/default/raw/{name}").delete()
    assert "is missing" in box.assay("sql", "SELECT * FROM raw", code=1).said
