"""A table's Delta protocol lists what its columns need, and is never lowered."""

import json

from deltalake import DeltaTable

from sandbox import landing_table

NTZ = "TIMESTAMP_NTZ'2024-01-01 00:00:00' AS seen"


def opened(box):
    return DeltaTable(box.root / ".assay/default/t")


def test_not_null_beside_a_time_without_a_zone_is_an_invariant(box):
    columns = "(id INT NOT NULL, seen TIMESTAMP_NTZ)"
    box.write("pipeline.sql", f"CREATE MATERIALIZED VIEW t {columns} AS SELECT 1 AS id, {NTZ}")
    box.run()
    assert {"invariants", "timestampNtz"} <= set(opened(box).protocol().writer_features)


def test_what_another_tool_turns_on_outlasts_changes_of_the_columns(box):
    for at, columns in enumerate(["1 AS id", f"1 AS id, {NTZ}", "2 AS other"]):
        box.write("pipeline.sql", f"CREATE MATERIALIZED VIEW t AS SELECT {columns}")
        box.run()
        if not at:
            opened(box).alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    table = opened(box)
    assert {"changeDataFeed", "timestampNtz"} <= set(table.protocol().writer_features)
    assert table.metadata().configuration == {"delta.enableChangeDataFeed": "true"}


def test_the_next_commit_repairs_a_protocol_of_the_first_release(box, monkeypatch):
    features = {"readerFeatures": ["timestampNtz"], "writerFeatures": ["timestampNtz"]}
    released = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
    code = f"""
        @dlt.table(schema="id INT NOT NULL, seen TIMESTAMP_NTZ")
        def t(): return dlt.read_stream("raw").selectExpr("id", "{NTZ}")
    """
    box.pipeline(landing_table("id INT"), code)
    with monkeypatch.context() as patch:
        patch.setattr("assay.lake.delta.protocol.raised", lambda *_: released)
        patch.setattr("assay.lake.delta.protocol.needs_feature_list", lambda _: False)
        box.land("1.csv", "1")
        box.run()
    assert opened(box).protocol().writer_features == ["timestampNtz"]
    for number in "23":
        box.land(f"{number}.csv", number)
        box.run()
        assert "invariants" in opened(box).protocol().writer_features
    last = (box.root / f".assay/default/t/_delta_log/{2:020}.json").read_text()
    assert {kind for line in last.splitlines() for kind in json.loads(line)} == {
        "commitInfo",
        "add",
    }
