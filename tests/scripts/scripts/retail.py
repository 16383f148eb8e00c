# Databricks notebook source
# MAGIC %md
# MAGIC # Retail: from the stores' files to three marts

# COMMAND ----------

# MAGIC %run ./retail_schemas

# COMMAND ----------

from delta.tables import DeltaTable
from pyspark.sql import Window
from pyspark.sql import functions as F

dbutils.widgets.text("input", "/mnt/retail")
dbutils.widgets.text("execution_date", "2024-03-03")
folder, today = dbutils.widgets.get("input"), dbutils.widgets.get("execution_date")

for name, schema in SCHEMAS.items():
    (
        spark.read.csv(f"{folder}/{name}", header=True, schema=schema)
        .withColumn("_ingested_at", F.current_timestamp())
        .withColumn("_source_file", F.input_file_name())
        .write.format("delta")
        .mode("overwrite")
        .saveAsTable(f"bronze_{name}")
    )

# COMMAND ----------


def trimmed(table):
    rows = spark.table(table).drop("_ingested_at", "_source_file")
    return rows.select([F.trim(c).alias(c) if t == "string" else c for c, t in rows.dtypes])


customers = trimmed("bronze_customers").dropna(subset="customer_id").dropDuplicates(["customer_id"])
customers = customers.withColumn("customer_key", F.dense_rank().over(Window.orderBy("customer_id")))
customers.write.mode("overwrite").saveAsTable("silver_customers")
products = trimmed("bronze_products").dropDuplicates(["product_id"])
products.write.mode("overwrite").saveAsTable("silver_products")

# COMMAND ----------

net = F.col("quantity") * F.col("unit_price") - F.col("discount")
reason = (
    F.when(F.expr("txn_id IS NULL OR store_id IS NULL OR product_id IS NULL"), "missing key")
    .when(F.col("quantity").isNull() | (F.col("quantity") <= 0), "quantity")
    .when(F.col("unit_price").isNull() | (F.col("unit_price") <= 0), "price")
    .when(F.to_date("txn_timestamp") > F.lit(today), "future")
    .when(F.col("net_amount") < 0, "negative net")
)
latest = Window.partitionBy("txn_id", "reject_reason").orderBy(F.desc("txn_timestamp"))
superseded = F.when(F.row_number().over(latest) > 1, "superseded")
judged = (
    trimmed("bronze_sales")
    .fillna({"discount": 0})
    .withColumn("net_amount", net.cast("decimal(12,2)"))
    .withColumn("reject_reason", reason)
    .withColumn("reject_reason", F.coalesce("reject_reason", superseded))
    .cache()
)
judged.where("reject_reason IS NOT NULL").write.mode("overwrite").saveAsTable("quarantine_sales")
sales = (
    judged.where("reject_reason IS NULL")
    .drop("reject_reason")
    .join(products.select("product_id", "product_name", "category"), "product_id", "left")
    .join(customers.select("customer_id", "customer_key", "city", "state"), "customer_id", "left")
    .fillna({"customer_key": -1})
)
if spark.catalog.tableExists("silver_sales"):
    (
        DeltaTable.forName(spark, "silver_sales")
        .alias("t")
        .merge(sales.alias("s"), "t.txn_id = s.txn_id")
        .whenMatchedUpdateAll("s.txn_timestamp > t.txn_timestamp")
        .whenNotMatchedInsertAll()
        .execute()
    )
else:
    sales.write.saveAsTable("silver_sales")

# COMMAND ----------

# MAGIC %sql
# MAGIC CREATE OR REPLACE TABLE gold_daily_store_sales USING DELTA PARTITIONED BY (txn_date) AS
# MAGIC SELECT to_date(txn_timestamp) AS txn_date, store_id,
# MAGIC   CAST(sum(net_amount) AS DECIMAL(12,2)) AS total_net_sales,
# MAGIC   CAST(sum(quantity) AS INT) AS total_units_sold, CAST(count(*) AS INT) AS txn_count,
# MAGIC   CAST(avg(net_amount) AS DECIMAL(10,2)) AS avg_order_value
# MAGIC FROM silver_sales GROUP BY 1, 2;
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold_product_category_sales USING DELTA AS
# MAGIC SELECT category, sum(quantity) AS units_sold, sum(quantity * unit_price) AS gross_revenue,
# MAGIC   sum(net_amount) AS net_revenue
# MAGIC FROM silver_sales GROUP BY category;
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold_customer_metrics USING DELTA AS
# MAGIC SELECT customer_id, sum(net_amount) AS total_spend, count(*) AS total_transactions,
# MAGIC   max(to_date(txn_timestamp)) AS last_purchase_date
# MAGIC FROM silver_sales GROUP BY customer_id

# COMMAND ----------

silver, gold = spark.table("silver_sales"), spark.table("gold_daily_store_sales")
assert silver.count() == silver.select("txn_id").distinct().count()
assert silver.where("net_amount < 0").isEmpty()
assert silver.agg(F.sum("net_amount")).first()[0] == gold.agg(F.sum("total_net_sales")).first()[0]
display(gold)
