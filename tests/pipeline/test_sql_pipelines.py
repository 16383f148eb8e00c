def test_sql_and_python_make_one_pipeline(box):
    box.write("assay.yml", "paths: {/landing: landing}\nconfiguration: {in.path: /landing}")
    box.land("a.json", {"id": 1, "v": "a", "n": 1}, {"id": 1, "v": "b", "n": 2}, {"id": -1, "n": 3})
    box.write(
        "pipeline/a.sql",
        """
        -- Databricks notebook source
        SET lowest = 0;
        USE SCHEMA raw;
        CREATE OR REFRESH STREAMING TABLE feed (
          CONSTRAINT positive EXPECT (id > ${lowest}) ON VIOLATION DROP ROW)

        -- COMMAND ----------

        CREATE FLOW files AS INSERT INTO feed BY NAME
        SELECT id, v, n FROM STREAM read_files('${in.path}', format => 'json');
        CREATE TEMPORARY VIEW changes AS SELECT * FROM STREAM(LIVE.feed);
        USE CATALOG shop; USE SCHEMA kept;
        CREATE STREAMING TABLE latest;
        APPLY CHANGES INTO latest FROM STREAM(changes) KEYS (id) SEQUENCE BY n
        COLUMNS * EXCEPT (n);
        CREATE VIEW shown AS SELECT shout(v) AS v FROM latest JOIN main.other.ids USING (id)
        """,
    )
    box.write(
        "pipeline/b.py",
        """
        import dlt
        spark.udf.register("shout", lambda text: text.upper())
        spark.sql("USE raw")
        feed = lambda: spark.table("feed")

        @dlt.table(name="other.ids")
        def ids():
            assert feed().columns == ["id", "v", "n"]
            return feed().select("id").distinct()

        spark.catalog.setCurrentDatabase("elsewhere")
        """,
    )
    box.run()
    assert box.sql("SELECT * FROM shop.kept.shown") == [("B",)]
    assert box.sql("SELECT id FROM quarantine(raw.feed)") == [(-1,)]


def test_every_unmapped_name_is_reported_at_once_and_nothing_is_written(box):
    box.write(
        "pipeline.sql",
        """
        CREATE MATERIALIZED VIEW a AS WITH own AS (SELECT * FROM corp.ref.rates)
        SELECT * FROM own JOIN ref.shops USING (id) JOIN json.`/mnt/x/2024/*.json` USING (id);
        CREATE MATERIALIZED VIEW b AS SELECT * FROM a;
        USE ref;
        CREATE MATERIALIZED VIEW d AS SELECT s.* EXCEPT (id) FROM shops s JOIN towns USING (id);
        """,
    )
    table = '@dlt.table({})\ndef c(): return spark.read.csv("s3://bucket/in").union(dlt.read("b"))'
    wanted = [
        "paths:",
        "  /mnt/x/2024",
        "  s3://bucket/in",
        "tables:",
        "  corp.ref.rates",
        "  ref.shops",
        "  ref.towns",
    ]
    for argument in ("", f"path='{box.root}/out'"):
        box.pipeline(table.format(argument))
        lines = box.run(code=2).err.partition("Add to assay.yml:\n")[2].splitlines()
        keys = [line.partition(": <")[0] for line in lines]
        assert [key for key in keys if key != f"  {box.root}/out"] == wanted
        assert len(keys) == len(wanted) + bool(argument)
    assert not (box.root / ".assay").exists()
    assert not (box.root / "out").exists()


def test_a_table_lies_at_its_mapped_location(box):
    box.write("assay.yml", "paths: {/mnt/out: out}")
    box.write("pipeline.sql", "CREATE LIVE TABLE t LOCATION 'dbfs:/mnt/out/t' AS SELECT 1 AS x")
    box.run()
    assert (box.root / "out/t/_delta_log").is_dir()
    assert box.sql("SELECT x FROM t") == [(1,)]


def test_an_expectation_may_use_the_querys_table_aliases(box):
    box.write(
        "pipeline.sql",
        """
        CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('/landing', format => 'json');
        CREATE STREAMING TABLE kept (
          CONSTRAINT a EXPECT (R.id > 1 AND r.raw.n < 9 AND raw.n > 0) ON VIOLATION DROP ROW,
          CONSTRAINT b EXPECT (forall(array(raw), r -> r.n != 5)) ON VIOLATION DROP ROW
        ) AS SELECT * FROM STREAM(raw) r
        """,
    )
    box.land("a.json", *({"id": id, "raw": {"n": n}} for id, n in [(1, 1), (2, 2), (3, 9), (4, 5)]))
    box.run()
    assert box.sql("SELECT id FROM kept") == [(2,)]
