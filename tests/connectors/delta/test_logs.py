"""What Spark writes into a log and delta-rs does not, one kind at a time."""

from datetime import datetime, timezone

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from assay.errors import CodeError, UnsupportedError, UsageError
from connectors.delta.logs import Log, column, metadata, protocol, removal
from connectors.delta.reader import Reader

FEED = {"readChangeFeed": "true"}


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


def changes(reader):
    return sorted((row["_commit_version"], row["_change_type"], row["id"]) for row in reader.land())


def test_the_feed_follows_deletion_vectors_there_and_back(log):
    whole = log.add(range(70_000))
    first, second = log.masked(whole, [1, 2]), log.masked(whole, [2, 69_999])
    log.commit(metadata(), whole)
    for old, new in ((whole, first), (first, second), (second, whole)):
        log.commit(new, removal(old))
    assert changes(Reader(log.folder, startingVersion="1", **FEED)) == [
        *[(1, "delete", 1), (1, "delete", 2), (2, "delete", 69_999), (2, "insert", 1)],
        *[(3, "insert", 2), (3, "insert", 69_999)],
    ]


def test_a_vector_in_the_log_is_read_and_a_damaged_one_is_named(log):
    whole = log.add([10, 11, 12])
    inline = {"storageType": "i", "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0rr91"}
    vector = {"deletionVector": inline | {"sizeInBytes": 34, "cardinality": 1}}
    log.commit(metadata(), first := {"add": whole["add"] | vector})
    assert Reader(log.folder).ids() == [10, 12]
    log.commit(removal(first), log.masked(whole, [0]))
    (stored,) = log.folder.glob("*.bin")
    stored.write_bytes(stored.read_bytes()[:-5] + b"\1" + stored.read_bytes()[-4:])
    with pytest.raises(UsageError, match=r"deletion vector of part.*checksum"):
        Reader(log.folder).ids()


def test_a_merge_that_only_copies_rows_is_no_change(log):
    counts = {f"numTargetRows{kind}": "0" for kind in ("Inserted", "Updated", "Deleted")}
    log.commit(metadata(), old := log.add([1]))
    info = {"commitInfo": {"operation": "MERGE", "operationMetrics": counts}}
    log.commit(info, removal(old), log.add([1]))
    assert changes(Reader(log.folder, startingVersion="0", **FEED)) == [(0, "insert", 1)]


def test_a_feed_keeps_its_place_in_an_empty_table_and_stops_where_it_was_off(log):
    log.commit(metadata())
    feed = Reader(log.folder, **FEED)
    assert changes(feed) == []
    log.commit(gone := log.add([1]))
    log.commit(removal(gone))
    log.commit(metadata(enableChangeDataFeed="false"), log.add([2]))
    log.commit(metadata())
    assert changes(feed) == [(1, "insert", 1), (2, "delete", 1)]
    assert "Version 3 has no change feed" in feed.held[0].cause


def test_latest_is_the_version_at_the_first_run(log):
    log.commit(metadata(), log.add([1]))
    stream = Reader(log.folder, startingVersion="latest")
    assert stream.ids() == []
    log.commit(log.add([2]))
    assert stream.ids() == [2]


def test_ignore_changes_gives_rewritten_rows_again(log):
    log.commit(metadata(), whole := log.add([1, 2]))
    stream = Reader(log.folder, ignoreChanges="true")
    stream.land()
    log.commit(removal(whole), log.masked(whole, [0]), log.add([3]))
    stream.land(most=1)
    assert stream.ids() == stream.ids() == [1, 2, 2, 3]


def test_a_commits_time_is_its_own_or_else_its_files(log):
    def seconds(**options):
        rows = Reader(log.folder, False, **FEED, **options).land()
        return [row["_commit_timestamp"].timestamp() for row in rows]

    def own(time):
        return {"commitInfo": {"inCommitTimestamp": time * 1000}}

    enabled = {"enableInCommitTimestamps": "true", "inCommitTimestampEnablementVersion": "2"}
    log.commit(metadata(), log.add([0]), modified=20)
    log.commit(log.add([1]), modified=10)
    log.commit(own(30), metadata(**enabled), log.add([2]))
    log.commit(own(40), log.add([3]))
    assert seconds(startingVersion="0") == [20, 20.001, 30, 40]
    assert seconds(startingTimestamp="1970-01-01 00:00:30") == [30, 40]
    for second, ids in ((25, [0, 1]), (39, [0, 1, 2])):
        assert Reader(log.folder, False, timestampAsOf=f"1970-01-01 00:00:{second}").ids() == ids


def test_partition_values_go_by_physical_name_and_the_sessions_zone(log):
    columns = column("old", "timestamp", "at"), column("at", "string", "c3")
    log.commit(
        metadata(*columns, parts=["old"]), log.add([1], {"at": "2024-07-01 02:00:00"}, c3=["a"])
    )
    log.commit(log.add([2], {"at": "2024-07-01T00:00:00.000000Z"}, c3=["b"]))
    midnight = datetime(2024, 7, 1, tzinfo=timezone.utc)
    for options in ({}, {"startingVersion": "0"}):
        rows = Reader(log.folder, zone="Europe/Berlin", **options).land()
        assert [(row["old"], row["at"]) for row in rows] == [(midnight, "a"), (midnight, "b")]


def test_a_name_that_passes_to_another_column_holds_the_stream(log):
    log.commit(metadata(column("a", "long", "c1")), log.add([1], c1=[5]))
    stream = Reader(log.folder)
    stream.land()
    log.commit(metadata(column("a", "long", "c2")))
    log.commit(log.add([2], c2=[6]))
    assert stream.ids() == [1]
    assert "`a` was dropped or renamed" in stream.held[0].cause
    with pytest.raises(UsageError, match="`a` has been replaced"):
        Reader(log.folder, False, startingVersion="0", **FEED).land()


@pytest.mark.parametrize(("kind", "value"), [("long", 7), ("string", None), ("short", None)])
def test_old_files_are_read_only_with_a_type_that_holds_them(log, kind, value):
    log.commit(metadata(column("a", "integer")), log.add([1], a=pa.array([7], pa.int32())))
    log.commit(metadata(column("a", kind)))
    stream = Reader(log.folder, startingVersion="0")
    assert [row["a"] for row in stream.land()] == ([value] if value else [])
    assert bool(stream.held) == (value is None)


@pytest.mark.parametrize(
    ("action", "name"),
    [
        (protocol("catalogManaged"), "`catalogManaged`"),
        (protocol(reader=4), "reader version 4"),
        (metadata(column("v", "variant")), "VARIANT column, `v`"),
        (metadata(column("u", {"type": "udt", "pyClass": "a.B"})), "UDT column, `u`"),
        (metadata(column("c") | {"metadata": {"__COLLATIONS": {"c": "ICU.de"}}}), "COLLATED"),
    ],
)
def test_what_is_not_known_is_refused_by_name_even_in_a_past_version(log, action, name):
    log.commit(metadata())
    log.commit(action, log.add([1]))
    with pytest.raises(UnsupportedError, match=name):
        Reader(log.folder).land()
    log.commit(protocol(), metadata())
    with pytest.raises(UnsupportedError, match=name):
        Reader(log.folder, startingVersion="0").land()


def test_a_gap_in_the_log_and_a_wrong_option_are_errors(log):
    log.commit(metadata())
    with pytest.raises(CodeError, match="true or false"):
        Reader(log.folder, skipChangeCommits="yes").land()
    log.commit(log.add([1]))
    log.commit(log.add([2]))
    log.path(1).unlink()
    with pytest.raises(UsageError, match="no longer has version 1"):
        Reader(log.folder).land()


def test_only_commits_that_a_stream_never_saw_hold_it_once_the_log_is_cleaned(tmp_path):
    def append(number):
        write_deltalake(tmp_path, pa.table({"id": [number]}), mode="append")

    append(1)
    append(2)
    steady, late = (Reader(tmp_path, skipChangeCommits="true") for _ in range(2))
    careless = Reader(tmp_path, skipChangeCommits="true", failOnDataLoss="false")
    assert steady.ids() == late.ids() == careless.ids() == [1, 2]
    DeltaTable(tmp_path).optimize.compact()
    steady.land()
    append(3)
    DeltaTable(tmp_path).create_checkpoint()
    for version in range(3):
        (tmp_path / f"_delta_log/{version:020}.json").unlink()
    assert steady.ids() == careless.ids() == [1, 2, 3]
    assert late.ids() == [1, 2]
    assert "no longer has version 2. `failOnDataLoss=false`" in late.held[0].cause
