import json
import struct
import zlib
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from assay.errors import UsageError
from connectors.delta.reader import Reader


def append(folder, *ids, mode="append", **options):
    write_deltalake(folder, pa.table({"id": list(ids)}), mode=mode, **options)


def test_compaction_repeats_nothing_and_changes_are_followed(tmp_path):
    reader = Reader(tmp_path)
    append(tmp_path, 1, 2)
    append(tmp_path, 3)
    assert len(reader.ids(most=1)) < 3
    assert reader.ids() == [1, 2, 3]
    append(tmp_path, 4)
    DeltaTable(tmp_path).optimize.compact()
    append(tmp_path, 5)
    assert (reader.ids(), reader.read) == ([1, 2, 3, 4, 5], 5)
    DeltaTable(tmp_path).delete("id = 2")
    reader.land(most=2)
    append(tmp_path, 6)
    assert reader.ids() == reader.ids() == [1, 3, 4, 5, 6]
    append(tmp_path, 7)
    DeltaTable(tmp_path).optimize.compact()
    DeltaTable(tmp_path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert reader.ids() == [1, 3, 4, 5, 6, 7]


def test_where_a_stream_starts_and_what_it_skips(tmp_path):
    append(tmp_path, 1)
    skipping = Reader(tmp_path, skipChangeCommits="true")
    assert skipping.ids() == [1]
    append(tmp_path, 2)
    append(tmp_path, 3, mode="overwrite")
    append(tmp_path, 4)
    assert skipping.ids() == [1, 2, 4]
    late = Reader(tmp_path, startingVersion="1")
    assert late.ids() == [2]
    assert "Version 2 changes rows" in late.held[0].cause
    assert Reader(tmp_path, streaming=False, versionAsOf="1").ids() == [1, 2]
    assert Reader(tmp_path, streaming=False).ids() == [3, 4]
    with pytest.raises(UsageError, match="no version as old"):
        Reader(tmp_path, streaming=False, timestampAsOf="2001-01-01").ids()


@pytest.mark.parametrize("mapping", ["none", "name"])
def test_partitions_and_nested_values_from_a_snapshot_and_from_the_log(tmp_path, mapping):
    row = {
        "id": 1,
        "city": "a b%20/c",
        "day": date(2026, 1, 2),
        "at": datetime(2026, 1, 2, 3, tzinfo=timezone.utc),
        "price": Decimal("1.50"),
        "items": [{"n": 1}, None],
    }
    rows = [row, {**dict.fromkeys(row), "id": 2}]
    settings = {"delta.columnMapping.mode": mapping}
    write_deltalake(
        tmp_path,
        pa.Table.from_pylist(rows),
        partition_by=["city", "day", "at"],
        configuration=settings,
    )
    assert Reader(tmp_path).land() == Reader(tmp_path, startingVersion="0").land() == rows


def test_rows_under_a_deletion_vector_are_taken_back(tmp_path):
    append(tmp_path, 10, 11, 12, 13, configuration={"delta.enableDeletionVectors": "true"})
    reader = Reader(tmp_path)
    assert reader.ids() == [10, 11, 12, 13]
    # delta-rs writes no vectors. This is a roaring bitmap of row 1, as the protocol lays it out.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (tmp_path / "vector.bin").write_bytes(stored)
    vector = {"storageType": "p", "pathOrInlineDv": (tmp_path / "vector.bin").as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 1}
    first = (tmp_path / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    (add,) = [action["add"] for action in map(json.loads, first) if "add" in action]
    actions = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert reader.ids() == Reader(tmp_path, streaming=False).ids() == [10, 12, 13]


def test_the_change_feed_equals_the_one_that_delta_rs_reads(tmp_path):
    def changes(rows):
        return sorted((row["_commit_version"], row["_change_type"], row["id"]) for row in rows)

    append(tmp_path, 1, 2, configuration={"delta.enableChangeDataFeed": "true"})
    stream = Reader(tmp_path, readChangeFeed="true")
    stream.land()
    DeltaTable(tmp_path).update({"id": "5"}, predicate="id = 2")
    stream.land()
    append(tmp_path, 3)
    DeltaTable(tmp_path).optimize.compact()
    append(tmp_path, 9, mode="overwrite")
    wanted = changes(pa.table(DeltaTable(tmp_path).load_cdf(0).read_all()).to_pylist())
    assert len(wanted) == 9
    assert changes(stream.land()) == wanted
    bounds = {"startingVersion": "1", "endingVersion": "2"}
    assert changes(Reader(tmp_path, False, readChangeFeed="true", **bounds).land()) == wanted[2:5]


def test_a_pipeline_reads_external_tables_as_they_change(box):
    folder = box.root / "landing" / "orders"
    box.write(
        "assay.yml",
        "paths: {/landing: landing}\ntables: {shop.orders: landing/orders, rates: r.csv}",
    )
    box.write("r.csv", "id,rate\n1,0.5\n")
    box.write(
        "pipeline.sql",
        """
        CREATE STREAMING TABLE streamed AS SELECT * FROM STREAM shop.orders;
        CREATE MATERIALIZED VIEW whole AS
        SELECT * FROM delta.`/landing/orders` LEFT JOIN rates USING (id)
        """,
    )
    append(folder, 1, 2)
    box.run()
    write_deltalake(
        folder, pa.table({"id": [3], "note": ["new"]}), mode="append", schema_mode="merge"
    )
    DeltaTable(folder).delete("id = 2")
    box.run()
    assert box.sql("SELECT * FROM streamed") == [(1, None), (3, "new")]
    assert box.sql("SELECT * FROM whole") == [(1, None, 0.5), (3, "new", None)]
