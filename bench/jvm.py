"""The telemetry example beside Spark on the JVM: by hand, and as a declarative pipeline."""

import json
import os
import sys
from pathlib import Path

from timing import HERE, assay, median, new_project, report, rows, script, timed

READINGS = 5_000_000

# Open-source pipelines have no rules and no Auto Loader, and `dropDuplicates` fails on a table that
# the pipeline has yet to make. Gold is a view, as a stream would hold its last windows back.
PIPELINE = """
from pyspark import pipelines as dp
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.active()
FIELDS = ["device_id", "event_ts", "temp_c", "vibration_mm_s", "schema_version"]

@dp.table(format="delta")
def bronze():
    rows = spark.readStream.schema(", ".join(f"{{f}} STRING" for f in FIELDS)).json("{landing}")
    stamps = {{"_ingest_ts": F.current_timestamp(), "_source_file": F.input_file_name()}}
    return rows.withColumns(stamps)

@dp.materialized_view(format="delta")
def silver():
    return (
        spark.read.table("bronze")
        .select("device_id", F.to_timestamp("event_ts").alias("event_ts"),
                *(F.col(name).cast("double").alias(name) for name in FIELDS[2:4]), FIELDS[4])
        .where("device_id IS NOT NULL")
        .where("event_ts BETWEEN now() - INTERVAL 7 DAYS AND now() + INTERVAL 5 MINUTES")
        .groupBy(*FIELDS)
        .agg(F.count("*").alias("copies"))
    )

@dp.materialized_view(format="delta")
def gold():
    measures = [f(name).alias(f.__name__ + name) for f in (F.avg, F.stddev) for name in FIELDS[2:4]]
    groups = spark.read.table("silver").groupBy(F.window("event_ts", "5 minutes"), "device_id")
    return groups.agg(*measures, F.count("*").alias("n"))
"""


def declarative(folder, landing, spark_env):
    sys.path.append(str(HERE.parent / "tests"))
    from delta_jars import delta_jars

    folder.mkdir()
    (folder / "pipeline.py").write_text(PIPELINE.format(landing=landing))
    spec = {
        "name": "fleet",
        "storage": (folder / "state").as_uri(),
        "libraries": [{"glob": {"include": "pipeline.py"}}],
    }
    (folder / "spark-pipeline.yml").write_text(json.dumps(spec))
    conf = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, delta_jars())),
        "spark.ui.enabled": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": folder / "lake",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    options = [word for key, value in conf.items() for word in ("--conf", f"{key}={value}")]
    path = f"PATH={spark_env / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return timed(
        "env", "-C", folder, path, "SPARK_LOCAL_IP=127.0.0.1", "spark-pipelines", *options, "run"
    )


def main(scratch):
    spark_env = Path(os.environ.get("ASSAY_SPARK_ENV", HERE.parent / ".venv-spark"))
    landing = scratch / "landing"
    script("make_telemetry.py", landing, READINGS)
    job = (spark_env / "bin" / "python", HERE / "by_hand_spark.py", landing, scratch / "by-hand")
    pairs = []
    for _ in range(3):
        project = new_project(scratch / "fleet", "telemetry")
        pairs.append((assay(project, "run", "--path", f"/mnt/telemetry={scratch}"), timed(*job)))
    ours, by_hand = map(median, zip(*pairs, strict=True))
    if rows(project) != list(json.loads(by_hand.output).values()):
        raise SystemExit(f"The rows differ: {rows(project)} and {by_hand.output}")
    print(f"Assay: {ours.seconds:.1f} s. Spark by hand: {by_hand.seconds:.1f} s", flush=True)
    report("Spark by hand against Assay", by_hand.seconds / ours.seconds, at_least=7)
    print(f"spark-pipelines run: {declarative(scratch / 'sdp', landing, spark_env).seconds:.1f} s")
