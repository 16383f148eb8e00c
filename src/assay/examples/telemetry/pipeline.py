"""Cleans and aggregates a fleet's sensor readings. This file runs unchanged on Lakeflow."""

import dlt
from pyspark.sql import functions as F


@dlt.table(comment="Readings as they came", table_properties={"quality": "bronze"})
def telemetry_bronze():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "json")
        .option("cloudFiles.schemaEvolutionMode", "addNewColumns")
        .load("/mnt/telemetry/landing/")
        .withColumn("_ingest_ts", F.current_timestamp())
        .withColumn("_source_file", F.col("_metadata.file_path"))
    )


@dlt.table(comment="One typed reading per device and time", table_properties={"quality": "silver"})
@dlt.expect_or_drop("has_device", "device_id IS NOT NULL")
@dlt.expect_or_drop("has_time", "event_ts IS NOT NULL")
@dlt.expect_or_drop(
    "plausible_time",
    "event_ts BETWEEN current_timestamp() - INTERVAL 7 DAYS"
    " AND current_timestamp() + INTERVAL 5 MINUTES",
)
@dlt.expect("temp_in_range", "temp_c BETWEEN -40 AND 125")
@dlt.expect("vibration_in_range", "vibration_mm_s BETWEEN 0 AND 50")
@dlt.expect_or_fail("known_version", "schema_version IN ('1.0', '1.1', '2.0')")
def telemetry_silver():
    return (
        dlt.read_stream("telemetry_bronze")
        .select(
            "device_id",
            F.to_timestamp("event_ts").alias("event_ts"),
            F.col("temp_c").cast("double").alias("temp_c"),
            F.col("vibration_mm_s").cast("double").alias("vibration_mm_s"),
            "schema_version",
        )
        .withWatermark("event_ts", "10 minutes")
        .dropDuplicates(["device_id", "event_ts"])
    )


@dlt.table(comment="Each device's health, every 5 minutes", table_properties={"quality": "gold"})
def machine_health_5m():
    return (
        dlt.read_stream("telemetry_silver")
        .withWatermark("event_ts", "10 minutes")
        .groupBy(F.window("event_ts", "5 minutes"), "device_id")
        .agg(
            F.avg("temp_c").alias("temp_mean"),
            F.stddev("temp_c").alias("temp_sd"),
            F.avg("vibration_mm_s").alias("vib_mean"),
            F.stddev("vibration_mm_s").alias("vib_sd"),
            F.count("*").alias("n_readings"),
        )
        .select(
            F.col("window.start").alias("window_start"),
            "device_id",
            "temp_mean",
            "temp_sd",
            "vib_mean",
            "vib_sd",
            "n_readings",
        )
    )
