"""A generated column follows from its row's other values, however that row came to be."""

from sandbox import landing_table

VERSIONED = {
    "is_open": ("BOOLEAN", "__END_AT IS NULL"),
    "since": ("INT", "__START_AT * 10"),
    "lasted": ("INT", "coalesce(__END_AT, 99) * 10 - since"),
}
LABEL = {"label": ("STRING", "concat_ws('/', plan, city)")}
# The options, the generated columns, and how many rows there are in the end.
TARGETS = {
    "versions": ({"stored_as_scd_type": 2}, LABEL | VERSIONED, 5),
    "by_plan": ({"stored_as_scd_type": 2, "track_history_except_column_list": ["city"]}, LABEL, 4),
    "by_label": (
        {
            "stored_as_scd_type": 2,
            "track_history_column_list": ["label"],
            "ignore_null_updates": True,
        },
        LABEL | VERSIONED,
        4,
    ),
    "filled": ({"ignore_null_updates": True}, LABEL, 1),
}


def schema(generated, versioned):
    own = [f"{name} {kind} GENERATED ALWAYS AS ({sql})" for name, (kind, sql) in generated.items()]
    times = ["__START_AT INT", "__END_AT INT"] if versioned else []
    return ", ".join(["id INT, plan STRING, city STRING", *own, *times])


def wrong_rows(box, table, generated):
    right = " AND ".join(f"{name} <=> ({sql})" for name, (_, sql) in generated.items())
    return box.sql(f"SELECT count(*), count_if(NOT ({right})) FROM {table}")[0]


def test_in_cdc(box):
    targets = [
        f"""
        dlt.create_streaming_table({name!r}, schema={schema(generated, name != "filled")!r})
        dlt.apply_changes(
            {name!r}, "feed", ["id"], "seq", apply_as_deletes="op = 'D'",
            except_column_list=["op", "seq"], **{options})
        """
        for name, (options, generated, _) in TARGETS.items()
    ]
    snapshots = f"""
        def next_snapshot(last):
            snapshots = {{None: ([(1, "a"), (2, "c")], 1), 1: ([(1, "b")], 2)}}
            if last in snapshots:
                rows, version = snapshots[last]
                return spark.createDataFrame(rows, "id INT, plan STRING"), version

        dlt.create_streaming_table("taken", schema={schema(VERSIONED, True)!r})
        dlt.apply_changes_from_snapshot("taken", next_snapshot, ["id"], stored_as_scd_type=2)
    """
    feed = landing_table("id INT, plan STRING, city STRING, op STRING, seq INT", name="feed")
    box.pipeline(feed, *targets, snapshots)
    box.land("1.csv", "1,a,x,U,1", "1,a,x,U,2", "1,b,,U,6", "2,c,y,U,1")
    box.run()
    box.land("2.csv", "1,a,z,U,4", "1,,,U,7", "2,,,D,3")
    box.run()
    for name, (_, generated, rows) in TARGETS.items():
        assert wrong_rows(box, name, generated) == (rows, 0), name
    assert box.sql("SELECT label FROM filled") == [("b/z",)]
    assert wrong_rows(box, "taken", VERSIONED) == (3, 0)


def test_after_a_scripts_changes(box):
    box.write(
        "job.sql",
        f"""
        CREATE TABLE t ({schema(LABEL | VERSIONED, True)});
        INSERT INTO t (id, plan, __START_AT) VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 1);
        UPDATE t SET __END_AT = 5 WHERE id = 1;
        MERGE INTO t USING (SELECT explode(array(2, 4)) id) s ON t.id = s.id
          WHEN MATCHED THEN UPDATE SET __END_AT = 6, city = 'x'
          WHEN NOT MATCHED THEN INSERT (id, plan, __START_AT) VALUES (s.id, 'd', 6)
          WHEN NOT MATCHED BY SOURCE THEN UPDATE SET __START_AT = 2;
        """,
    )
    box.assay("exec", "job.sql")
    assert wrong_rows(box, "t", LABEL | VERSIONED) == (4, 0)
    assert box.sql("SELECT id, lasted FROM t") == [(1, 30), (2, 50), (3, 970), (4, 930)]
