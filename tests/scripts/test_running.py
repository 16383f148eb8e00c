"""How scripts and notebooks are run, and what they may not do."""

import gzip
import json
import sys

import pytest


def run(box, text, *arguments, code=0):
    box.write("job.py", text)
    return box.assay("exec", "job.py", *arguments, code=code)


def test_arguments_status_and_modules(box):
    box.write("helper.py", "WORD = 'helped'")
    job = "import sys, delta, helper; print(helper.WORD, sys.argv[1:]); sys.exit(7)"
    said = run(box, job, "a", "--day", "2", "--now", "2026-01-01", "--", "--now", code=7)
    assert said.out == "helped ['a', '--day', '2', '--now']\n"
    assert not {"delta", "helper"} & sys.modules.keys()
    assert not (box.root / ".assay").exists()


def test_a_notebook_with_cells_of_each_kind(box):
    cells = [
        "%pip install something\ndbutils.library.restartPython()",
        "day = 1",
        "%%sql\nCREATE TEMP VIEW v AS SELECT :who AS who; SELECT who FROM v",
        "import pandas\nx = pandas.read_csv('/Volumes/v/a.csv').x[0]",
        "print(day + 1, _sqldf.first()[0], x)",
        "print(dbutils.notebook.run('./child', 0, {'who': 'child'}), dbutils.widgets.get('who'))",
        "%scala\nval x = 1",
    ]
    listed = [{"cell_type": "code", "source": [text], "metadata": {}} for text in cells]
    listed[1]["metadata"]["tags"] = ["parameters"]
    box.write("book.ipynb", json.dumps({"cells": listed}))
    box.write("child.py", "dbutils.notebook.exit(dbutils.widgets.get('who'))\nprint('never')")
    box.land("a.csv", "x", "5")
    said = box.assay(
        "exec", "book.ipynb", "day=4", "who=o'k", "--path", f"/Volumes/v={box.root}/landing", code=2
    )
    assert said.out.endswith("5 o'k 5\nchild o'k\n")
    assert "book.ipynb:cell 7:1: A %scala cell is not supported." in said.err


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("rows.write.save('out')", "The path out is not mapped"),
        ("rows.write.save('/landing/../out')", "is not mapped"),
        ("rows.write.parquet('out')", "The path out is not mapped"),
        ("rows.write.mode('overwrite').parquet('/landing')", "which Spark did not write"),
        ("dbutils.fs.rm('landing', True)", "is not mapped, so it is not removed"),
        ("dbutils.fs.put('out', 'text')", "The path out is not mapped"),
        ("rows.write.format('jdbc').save('/landing/x')", "Writing `jdbc` is not supported"),
        ("rows.writeStream.format('console').start()", "cannot be written to `console`"),
        ("spark.sql('GRANT SELECT ON t TO x')", "`GRANT SELECT` is not supported"),
        ("spark.sparkContext.parallelize([1])", "`sparkContext.parallelize` is not supported"),
    ],
)
def test_refusal(box, code, words):
    kept = box.land("a.csv", "1")
    said = run(box, f"rows = spark.range(1)\n{code}", code=2).err
    assert "job.py:2: " in said
    assert words in said
    assert kept.exists()
    assert not (box.root / "out").exists()


def test_a_failed_batch_comes_again_and_a_removed_checkpoint_starts_again(box):
    job = """
        import sys

        def each(batch, number):
            print(number, sorted(row.n for row in batch.collect()))
            assert "fail" not in sys.argv

        if "anew" in sys.argv:
            dbutils.fs.rm("/checkpoints", True)
        rows = spark.readStream.schema("n INT").csv("/landing")
        rows.writeStream.foreachBatch(each).option("checkpointLocation", "/checkpoints/a").start()
    """
    box.land("a.csv", "1")
    assert run(box, job, "fail", code=1).out == "0 [1]\n"
    box.land("b.csv", "2")
    assert run(box, job).out == "0 [1]\n1 [2]\n"
    assert run(box, job, "anew").out == "0 [1, 2]\n"
    assert "differs" not in box.assay("verify").out


def test_what_databricks_has_beyond_delta_lake(box):
    box.land("a.csv", "n", "1", "2", "3")
    job = """
        spark.sql('''CREATE TABLE t (
            id BIGINT GENERATED ALWAYS AS IDENTITY, n INT,
            twice INT GENERATED ALWAYS AS (n * 2))''')
        for _ in range(2):
            spark.sql("COPY INTO t FROM '/landing' FILEFORMAT = CSV FORMAT_OPTIONS (header true)")
        before = spark.read.format("delta").load("Tables/t").localCheckpoint()
        spark.sql("DELETE FROM t WHERE n IN (SELECT min(n) FROM t)")
        spark.sql("UPDATE t SET n = :n WHERE id = 3", {"n": 10})
        print(before.count())
    """
    assert run(box, job).out == "3\n"
    assert box.sql("SELECT * FROM t") == [(2, 2, 4), (3, 10, 20)]


def test_a_rename_ignores_case(box):
    job = "print(spark.range(1).toDF('ID').withColumnsRenamed({'id': 'a', 'A': 'b'}).columns)"
    assert run(box, job).out == "['b']\n"


def test_a_mistake_in_text_is_placed_at_its_own_line(box):
    job = """
        from pyspark.sql import functions as F
        wrong = F.expr("nosuch(id)")
        spark.range(1).withColumn("a", wrong).collect()
    """
    assert "job.py:3: The function `nosuch`" in run(box, job, code=2).err


def test_cloud_files_detects_the_format(box):
    box.land("a.json", {"n": 1})
    box.write("pipeline.sql", "CREATE STREAMING TABLE t AS SELECT n FROM cloud_files('/landing')")
    box.run()
    assert box.sql("SELECT * FROM t") == [("1",)]


def test_a_set_up_notebook_copies_the_files_beside_it_and_asks_the_jvm_for_a_table(box):
    box.write("assay.yml", "paths: {/Volumes/v: landing, out: out}")
    box.write("seeds/a.csv", "1")
    job = """
        import os, shutil
        spark.sql("CREATE EXTERNAL LOCATION raw URL 's3://raw' WITH (STORAGE CREDENTIAL key)")
        spark.sql("COMMENT ON SCHEMA bronze IS 'as delivered'")
        context = dbutils.notebook.entry_point.getDbutils().notebook().getContext()
        folder = os.path.dirname(context.notebookPath().get())
        shutil.copy2(f"/Workspace{folder}/seeds/a.csv", "/Volumes/v/a.csv")
        exists = spark._jsparkSession.catalog().tableExists
        assert not exists("bronze.t")
        spark.read.csv("/Volumes/v").write.saveAsTable("bronze.t")
        assert exists("bronze", "t")
        spark.table("bronze.t").write.csv(f"{folder}/out/t")
    """
    run(box, job)
    assert [file.read_text() for file in (box.root / "out/t").glob("*.csv")] == ["1\n"]


def test_statements_that_describe_and_list(box):
    box.write("assay.yml", "paths: {/Volumes/shop/raw/drop: landing}")
    box.land("a.csv", "1")
    job = """
        def rows(sql): return [tuple(row) for row in spark.sql(sql).collect()]
        for _ in range(2):
            spark.range(2).write.mode("append").saveAsTable("shop.raw.t")
        newest = spark.sql("SELECT max(version) FROM ( DESCRIBE HISTORY shop.raw.t ) h")
        assert newest.first()[0] == 1
        rows("CREATE VIEW shop.raw.v (n COMMENT 'a count') AS SELECT count(*) FROM shop.raw.t")
        rows("COMMENT ON COLUMN shop.raw.t.id IS 'the key'")
        rows("ALTER TABLE shop.raw.t CLUSTER BY (id)")
        rows("ALTER TABLE shop.raw.t ALTER id SET TAGS ('kind' = 'key')")
        assert rows("SELECT n FROM shop.raw.v") == [(4,)]
        assert rows("DESCRIBE shop.raw.t") == [("id", "bigint", "the key")]
        assert rows("SHOW CATALOGS") == [("main",), ("shop",)]
        assert rows("SHOW VIEWS IN shop.raw") == [("raw", "v", False)]
        assert rows("SHOW VIEWS") == rows("SHOW VOLUMES") == []
        assert rows("SHOW COLUMNS IN shop.raw.t") == [("id",)]
        assert rows("SHOW VOLUMES IN shop.raw") == [("raw", "drop")]
        assert rows("LIST '/Volumes/shop/raw/drop'")[0][1:3] == ("a.csv", 2)
        spark.range(1).write.saveAsTable("shopping.raw.t")
        rows("DROP CATALOG IF EXISTS shop CASCADE")
        assert rows("SHOW CATALOGS") == [("main",), ("shopping",)]
        rows("DROP CATALOG shopping")
    """
    assert "The catalog `shopping` holds tables" in run(box, job, code=1).err


def test_habits_of_classic_spark_and_of_jobs(box):
    job = """
        given = [(x, None) for x in (1., 2., 3., 4., float("nan"))]
        rows = spark.createDataFrame(given, "a double, b int")
        assert rows.approxQuantile("a", [0, 0.5, 1], 0.01) == [1, 2, 4]
        assert rows.stat.approxQuantile(["a", "b"], [0.75], 0) == [[3], []]
        assert rows.limit(0).rdd.isEmpty() and not rows.rdd.isEmpty()
        names = spark.sparkContext.broadcast({1: "one"})
        assert rows.select(udf(lambda a: names.value.get(a))("a")).first()[0] == "one"
        assert spark.version == sc.version and spark.conf.get("spark.app.name") == sc.appName
        values = dbutils.jobs.taskValues
        values.set("days", [1, 2])
        found = [values.get("task", key, debugValue=0) for key in ("days", "n", "x")]
        assert found == [[1, 2], 7, 0]
        rows.rdd.map(str)
    """
    assert "`rdd.map` is not supported" in run(box, job, "n=7", code=2).err


def test_a_default_fills_a_column_that_a_write_leaves_out(box):
    box.write(
        "job.sql",
        """
        CREATE TABLE t (id INT, state STRING DEFAULT concat('n', 'ew') COMMENT 'x',
            at TIMESTAMP DEFAULT current_timestamp() NOT NULL, price DECIMAL(4, 1) DEFAULT -1);
        INSERT INTO t (id) VALUES (1);
        INSERT INTO t (id, state) VALUES (2, NULL);
        MERGE INTO t USING (SELECT explode(array(2, 3)) AS id) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET price = 5 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id);
        """,
    )
    box.assay("exec", "job.sql", "--now", "2020-01-01")
    run(box, "spark.range(4, 5).write.mode('append').saveAsTable('t')", "--now", "2021-01-01")
    assert box.sql("SELECT id, state, year(at), int(price) FROM t") == [
        (1, "new", 2020, -1),
        (2, None, 2020, 5),
        (3, "new", 2020, -1),
        (4, "new", 2021, -1),
    ]


def test_a_pattern_does_no_harm_to_a_date_that_was_inferred(box):
    box.land("a.csv", "n,day", "1,08/11/2025", "2,18/10/2025")
    job = """
        rows = spark.read.csv("/landing", header=True, inferSchema=True).filter("n = 1")
        calls = [f"{it}(day, 'dd/MM/yyyy')" for it in ("to_date", "try_to_date", "to_timestamp")]
        calls += ["to_date(day)", "from_unixtime(unix_timestamp(day, 'dd/MM/yyyy'))"]
        assert {str(day)[:10] for day in rows.selectExpr(*calls).first()} == {"2025-11-08"}
    """
    run(box, job)


def test_options_of_exported_files(box):
    job = r"""
        rows = spark.sql("SELECT 'a/b' AS k, 'é' || chr(34) t, DATE'2026-03-04' d, int(NULL) n")
        rows.write.partitionBy("k").option("mergeSchema", True).csv(
            "/landing/csv", header=True, escape='"', nullValue="NA", dateFormat="d.M.yyyy",
            encoding="latin1")
        rows.write.csv("/landing/all", quoteAll=True, quote="'")
        rows.write.json("/landing/json", compression="gzip", ignoreNullFields=False)
        assert spark.read.csv("/landing/csv", header=True, encoding="latin1").first().k == "a/b"
    """
    run(box, job)
    patterns = ("csv/k=a%2Fb/*.csv", "all/*.csv", "json/*.json.gz")
    csv, quoted, zipped = (next(box.root.glob(f"landing/{it}")).read_bytes() for it in patterns)
    assert csv == b't,d,n\n"\xe9""",4.3.2026,NA\n'
    assert quoted.decode() == "'a/b','é\"','2026-03-04',''\n"
    record = {"k": "a/b", "t": 'é"', "d": "2026-03-04", "n": None}
    assert json.loads(gzip.decompress(zipped)) == record


def test_a_file_that_is_left_open_is_written(box):
    run(box, f"log = open({str(box.root / 'log.txt')!r}, 'w')\nlog.write('kept')\ndef f(): pass")
    assert (box.root / "log.txt").read_text() == "kept"


def test_files_are_copied_and_moved(box):
    box.land("a.csv", "1")
    job = """
        dbutils.fs.cp("/landing/a.csv", "/landing/copies/b.csv")
        dbutils.fs.cp("/landing/copies", "/landing/more", recurse=True)
        dbutils.fs.mv("/landing/a.csv", "/landing/done/")
    """
    run(box, job)
    landing = box.root / "landing"
    found = {file.relative_to(landing).as_posix() for file in landing.rglob("*.csv")}
    assert found == {"copies/b.csv", "more/b.csv", "done/a.csv"}
