"""Another tool's Delta table in a bucket, as a source."""

import json
import struct
import zlib
from uuid import UUID

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from assay.storage.file_system import storage_path
from storage.small_lake import ON_S3

pytestmark = pytest.mark.stores

READS = """
    @dlt.table
    def batch(): return spark.read.format("delta").load("/landing/their table")

    @dlt.table
    def stream(): return spark.readStream.format("delta").load("/landing/their table")
"""


@pytest.fixture
def theirs(box, bucket):
    box.write("assay.yml", f"paths: {{/landing: '{bucket}'}}\n")
    box.pipeline(READS)
    return f"{bucket}/their table"


def append(table, *ids, **options):
    rows = pa.table({"id": list(ids), "city": ["a b%20/é"] * len(ids)})
    write_deltalake(table.replace(" ", "%20"), rows, mode="append", partition_by="city", **options)


def first_file(table):
    lines = storage_path(f"{table}/_delta_log/{0:020}.json").read().splitlines()
    return next(action["add"] for action in map(json.loads, lines) if "add" in action)


def commit(table, version, *actions):
    entry = "\n".join(map(json.dumps, actions))
    storage_path(f"{table}/_delta_log/{version:020}.json").put(entry.encode())


def delete_the_second_row(table, version):
    """delta-rs writes no vectors. This is a roaring bitmap, as the protocol lays it out."""
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    storage_path(f"{table}/deletion_vector_{UUID(int=0)}.bin").put(stored)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 1}
    file = first_file(table)
    remove = {"path": file["path"], "dataChange": True}
    commit(table, version, {"remove": remove}, {"add": file | {"deletionVector": vector}})


def test_appends_and_deletion_vectors_are_followed(box, theirs):
    append(theirs, 1, 2, 3, configuration={"delta.enableDeletionVectors": "true"})
    box.run()
    append(theirs, 4)
    box.run()
    assert box.one("SELECT count(*) FROM stream") == 4
    delete_the_second_row(theirs, 2)
    box.run()
    rows = [(number, "a b%20/é") for number in (1, 3, 4)]
    assert box.sql("SELECT * FROM batch") == box.sql("SELECT * FROM stream") == rows
    assert "Nothing new" in box.run().said


@ON_S3
def test_the_change_feed_of_a_table_that_the_settings_name(box, theirs):
    append(theirs, 1, configuration={"delta.enableChangeDataFeed": "true"})
    DeltaTable(theirs.replace(" ", "%20")).update({"id": "5"})
    settings = {"tables": {"shop.orders": theirs}, "paths": {theirs: theirs}}
    box.write("assay.yml", json.dumps(settings))
    box.pipeline("""
        @dlt.table
        def changes():
            feed = spark.readStream.option("readChangeFeed", True).option("startingVersion", 0)
            return feed.table("shop.orders")
    """)
    box.run()
    assert box.sql("SELECT _commit_version, id, _change_type FROM changes") == [
        (0, 1, "insert"),
        (1, 1, "update_preimage"),
        (1, 5, "update_postimage"),
    ]


@ON_S3
def test_a_log_cannot_lead_out_of_its_bucket(box, theirs, server):
    assert "is not a Delta table" in box.run(code=2).said
    append(theirs, 1)
    other = server.new_bucket()
    commit(theirs, 1, {"add": first_file(theirs) | {"path": f"{other}/private.parquet"}})
    assert "another store or bucket" in box.run(code=1).said
    assert not any("private" in path for _, path in server.proxy.requests)
