"""User activity, as a Structured Streaming job. Its tables are known by their paths."""

import argparse

from delta import DeltaTable, configure_spark_with_delta_pip
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

EVENT = "user_id STRING, event_type STRING, timestamp TIMESTAMP, metadata STRUCT<ip: STRING>"
CHANGE = "user_id STRING, country STRING, signup_date DATE, changed_at TIMESTAMP"
KEY = ["user_id", "event_type", "timestamp"]

parser = argparse.ArgumentParser()
parser.add_argument("--landing", required=True)
parser.add_argument("--lake", required=True)
args = parser.parse_args()
spark = configure_spark_with_delta_pip(SparkSession.builder.appName("events")).getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def start(writer, name, path=None):
    checkpoint = f"{args.lake}/_checkpoints/{name}"
    query = writer.option("checkpointLocation", checkpoint).trigger(availableNow=True).start(path)
    query.awaitTermination()


def table(name):
    return spark.read.format("delta").load(f"{args.lake}/{name}")


def into_silver(batch, batch_id):
    complete = " AND ".join(f"{name} IS NOT NULL" for name in KEY)
    rejected = batch.where(f"NOT ({complete})").select("message")
    rejected.write.format("delta").mode("append").save(f"{args.lake}/silver/rejected")
    last = F.row_number().over(Window.partitionBy(*KEY).orderBy(F.desc("_ingested_at")))
    rows = (
        batch.where(complete)
        .withColumn("rank", last)
        .where("rank = 1")
        .select(*KEY, F.regexp_replace("metadata.ip", r"\d+$", "xxx").alias("ip"), "_source")
        .withColumn("_processed_at", F.current_timestamp())
    )
    silver = (
        DeltaTable.createIfNotExists(spark)
        .location(f"{args.lake}/silver/events")
        .addColumns(rows.schema)
        .execute()
    )
    same = " AND ".join(f"old.{name} = new.{name}" for name in KEY)
    merge = silver.alias("old").merge(rows.alias("new"), same)
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()


messages = spark.readStream.text(f"{args.landing}/events").select(
    F.col("value").alias("message"),
    F.current_timestamp().alias("_ingested_at"),
    F.lit("files").alias("_source"),
)
start(messages.writeStream.format("delta"), "bronze", f"{args.lake}/bronze/events")

bronze = spark.readStream.format("delta").load(f"{args.lake}/bronze/events")
parsed = bronze.select("*", F.from_json("message", EVENT).alias("e")).select("*", "e.*").drop("e")
start(parsed.writeStream.foreachBatch(into_silver), "silver")

versions = Window.partitionBy("user_id").orderBy("changed_at")
users = spark.read.schema(CHANGE).json(f"{args.landing}/users")
users = users.withColumn("valid_to", F.lead("changed_at").over(versions))
users.write.format("delta").mode("overwrite").save(f"{args.lake}/gold/dim_users")

(
    table("silver/events")
    .where(F.col("event_type").isin("login", "purchase", "view"))
    .groupBy("user_id", F.to_date("timestamp").alias("event_date"))
    .agg(
        F.count("*").alias("events"),
        F.countDistinct("event_type").alias("event_types"),
        F.max("timestamp").alias("last_event_at"),
    )
    .join(table("gold/dim_users").where("valid_to IS NULL"), "user_id", "left")
    .drop("changed_at", "valid_to")
    .withColumn("_loaded_at", F.current_timestamp())
    .write.format("delta")
    .mode("overwrite")
    .partitionBy("event_date")
    .save(f"{args.lake}/gold/fact_daily_user_activity")
)
