import sys
from pathlib import Path

import pytest

from assay.engine.session.call_sites import is_users


@pytest.mark.usefixtures("fresh_workers")
def test_what_databricks_gives_to_pipeline_code(box, monkeypatch):
    monkeypatch.setenv("ASSAY_SECRET_MY_SCOPE_KEY", "hunter2")
    box.write(
        "assay.yml",
        "paths: {/landing: landing}\nconfiguration: {env: test, token: '{{secrets/my-scope/key}}'}",
    )
    box.land("a.csv", "x")
    box.write("rules.txt", "kept")
    box.write("shared.py", "def twice(x): return 2 * x")
    box.write("pipeline/.keep", "")
    box.write("pipeline/json.py", "")
    for folder in ("one", "two"):
        box.write(f"assets/{folder}/near.py", f"NAME = {folder!r}")
        box.write(f"assets/{folder}/main.py", "import near; assert near.NAME in __file__")
    box.pipeline("""
        import json
        from pyspark.sql import SparkSession
        from pyspark import SparkContext
        from pyspark.dbutils import DBUtils
        from databricks.sdk.runtime import *
        from delta.tables import DeltaTable

        own = SparkSession.builder.master("local").appName("x").config("a.b", 1).getOrCreate()
        assert own is spark is SparkSession.getActiveSession() and __name__ == "__main__"
        own.stop()
        spark.sql("SET c = 2"); spark.sql("CREATE SCHEMA IF NOT EXISTS any")
        dbutils.widgets.text("env", "dev"); dbutils.widgets.text("size", "3")
        assert [dbutils.widgets.get(name) for name in ("env", "size")] == ["test", "3"]
        assert DBUtils(spark).secrets.get("my-scope", "key") == spark.conf.get("token") == "hunter2"
        (listed,) = dbutils.fs.ls("dbfs:/landing")
        assert (listed.path, listed.size) == ("dbfs:/landing/a.csv", 2)
        assert not spark.catalog.tableExists("nothing") and spark.catalog.currentCatalog() == "main"
        assert spark.readStream.text("/landing").isStreaming and not spark.range(1).isStreaming
        assert spark.sql("SELECT current_catalog()").cache().first()[0] == "main"
        spark.sql("SELECT 41 + 1 AS shown").show()
        display(spark.range(1)); displayHTML("<b>"); print(json.dumps("not data"))

        @F.udf("long")
        def doubled(x):
            import shared
            return shared.twice(x)

        @dlt.table
        def t():
            rows = spark.sql("SELECT ${a.b} + ${c} AS x")
            return rows.select(doubled("x").alias("x"), F.lit(open("rules.txt").read()).alias("y"))
    """)
    with (box.root / "assay.yml").open("a") as settings:
        settings.write("\nlibraries: [pipeline/, assets/*/main.py, pipeline.py]")
    path = list(sys.path)
    result = box.run()
    assert "not data" not in result.out
    assert "42|" in result.err
    assert box.sql("SELECT * FROM t") == [(6, "kept")]
    box.write("shared.py", "def twice(x): return 3 * x")
    box.run()
    assert box.one("SELECT x FROM t") == 9
    assert not list(box.root.rglob("__pycache__"))
    assert sys.path == path
    assert not {"shared", "near", "dlt", "delta"} & sys.modules.keys()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("sc.parallelize([1])", "`sc.parallelize` is not supported"),
        ("spark.sparkContext", "`spark.sparkContext` is not supported"),
        ("dbutils.fs.rm('/landing')", "`dbutils.fs.rm` is not supported"),
        ("dbutils.notebook.exit('')", "`dbutils.notebook.exit` is not supported"),
        ("spark.sql('DELETE FROM t')", "starts `DELETE FROM` is not supported"),
        ("dlt.on_event_hook(print)", "`dlt.on_event_hook` is not supported"),
        ("dlt.create_streaming_table('t', row_filter='f')", "cannot be enforced"),
        ("dlt.create_streaming_table('t', schema='a INT MASK f')", "cannot be enforced"),
        ("dbutils.secrets.get('a', 'b')", "ASSAY_SECRET_A_B"),
        ("int(dbutils.secrets.get('db', 'password'))", "base 10: '[REDACTED]'"),
    ],
)
def test_what_cannot_work_here_is_refused_by_name_at_its_line(box, monkeypatch, code, said):
    monkeypatch.setenv("ASSAY_SECRET_DB_PASSWORD", "hunter2")
    box.pipeline(code)
    error = box.run(code=2).err
    assert "pipeline.py:2:" in error
    assert said in error


def test_the_star_import_of_functions_gives_what_it_gave_in_spark_3(box):
    box.pipeline("""
        from pyspark.sql.functions import *

        @dlt.table
        def t(): return spark.range(3).agg(countDistinct("id").cast(StringType()).alias("n"))
    """)
    box.run()
    assert box.one("SELECT n FROM t") == "3"


def test_a_star_import_keeps_the_codes_own_name_where_spark_4_added_a_function(box):
    box.pipeline("""
        from random import uniform
        from pyspark.sql.functions import *
        assert uniform(2, 2) == 2 and quote is F.quote
        dlt.table(name="t")(lambda: spark.range(1))
    """)
    box.run()


def test_python_opens_and_imports_from_mapped_mounts_and_from_beside_its_notebook(box):
    box.write("assay.yml", "paths: {/Volumes/c/s/v: landing, /Workspace/Shared/code: common}")
    box.land("limit.txt", "2")
    box.write("common/tools/steps.py", "STEP = 3")
    box.write("lib/near.py", "START = 4")
    box.pipeline("""
        import os, sys
        from databricks.sdk import WorkspaceClient
        assert WorkspaceClient().dbutils is dbutils
        context = dbutils.notebook.entry_point.getDbutils().notebook().getContext()
        folder, name = os.path.split(context.notebookPath().get())
        assert name == "pipeline" and context.tags().apply("user") == context.userName().get()
        sys.path += ["/Workspace/Shared/code", f"/Workspace{folder}/lib"]
        import near, tools.steps
        limit = int(open("/Volumes/c/s/v/limit.txt").read())
        dlt.table(name="t")(lambda: spark.range(near.START + tools.steps.STEP + limit))
    """)
    box.run()
    assert box.one("SELECT count(*) FROM t") == 9
    assert not {"near", "tools", "tools.steps"} & sys.modules.keys()


def test_helpers_are_found_in_the_folders_above_a_source_file(box):
    box.write("assay.yml", "libraries: [etl/transformations]")
    box.write("etl/utilities/sizes.py", "ROWS = 3")
    box.write(
        "etl/transformations/bronze/t.py",
        """
        import dlt
        from utilities import sizes
        dlt.table(name="t")(lambda: spark.range(sizes.ROWS))
        """,
    )
    box.run()
    assert box.one("SELECT count(*) FROM t") == 3


def test_the_commands_own_launcher_is_never_named_as_the_place_of_a_mistake():
    assert not is_users(str(Path("home", "bin", "assay")))
    assert is_users(str(Path("home", "assay", "pipeline.py")))
