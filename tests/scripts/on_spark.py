"""Runs scripts on real Spark with Delta Lake. It is started in Spark's own environment.

Its arguments are the jars, and then a JSON list of commands, each a script and its arguments.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from pyspark.sql import SparkSession

sys.path.append(str(Path(__file__).parents[2] / "src"))

from assay.project.notebooks import cells_of

CONF = {
    "spark.jars": sys.argv[1],
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.sources.default": "delta",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}


def run(file, scope):
    for cell in cells_of(file):
        if cell.language == "python":
            exec(compile(cell.text, file, "exec"), scope)
        elif cell.language == "sql":
            for statement in filter(str.strip, cell.text.split(";")):
                spark.sql(statement)
        elif cell.language == "run":
            run(file.parent / f"{cell.text.strip()}.py", scope)


spark = SparkSession.builder.master("local[1]").config(map=CONF).getOrCreate()
spark.sparkContext.setLogLevel("OFF")
for script, *arguments in json.loads(sys.argv[2]):
    sys.argv = [script, *arguments]
    given = dict(word.split("=", 1) for word in arguments if "=" in word)
    widgets = SimpleNamespace(text=given.setdefault, get=given.get)
    scope = {"spark": spark, "dbutils": SimpleNamespace(widgets=widgets), "__name__": "__main__"}
    run(Path(script), {**scope, "display": lambda *args, **kwargs: None})
