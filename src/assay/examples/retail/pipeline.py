"""Builds three sales marts from the stores' CSV files, and checks that the totals balance."""

import dlt
from pyspark.sql import functions as F

import assay

SCHEMAS = {
    "sales": """txn_id STRING, txn_timestamp TIMESTAMP, store_id STRING, customer_id STRING,
        product_id STRING, quantity INT, unit_price DECIMAL(10,2), discount DECIMAL(10,2)""",
    "customers": """customer_id STRING, first_name STRING, last_name STRING, email STRING,
        phone STRING, city STRING, state STRING, signup_date DATE""",
    "products": """product_id STRING, product_name STRING, category STRING,
        price DECIMAL(10,2), cost DECIMAL(10,2)""",
}


def land(name, schema):
    @dlt.table(name=f"bronze_{name}")
    def bronze():
        return (
            spark.readStream.format("cloudFiles")
            .option("cloudFiles.format", "csv")
            .option("header", True)
            .schema(schema)
            .load(f"/mnt/retail/{name}*")
            .withColumn("_ingested_at", F.current_timestamp())
            .withColumn("_source_file", F.input_file_name())
        )


for name, schema in SCHEMAS.items():
    land(name, schema)


def trimmed(table):
    rows = dlt.read_stream(table).drop("_ingested_at", "_source_file")
    return rows.withColumns({name: F.trim(name) for name, kind in rows.dtypes if kind == "string"})


@dlt.table
@dlt.expect_or_drop("has_id", "customer_id IS NOT NULL")
@dlt.expect("valid_email", "email RLIKE '^[^@ ]+@[^@ ]+[.][A-Za-z]{2,}$'")
@dlt.expect("valid_phone", "phone RLIKE '^([+][0-9]{1,3}-)?[0-9]{10}$'")
@assay.unique("customer_id")
def silver_customers():
    # A hash keeps its value from one update to the next, which a row number would not.
    key = F.conv(F.substring(F.md5("customer_id"), 1, 15), 16, 10).cast("bigint")
    return trimmed("bronze_customers").withColumn("customer_key", key)


@dlt.table
@dlt.expect_or_drop("has_id", "product_id IS NOT NULL")
@assay.unique("product_id")
def silver_products():
    return trimmed("bronze_products")


@dlt.table
@dlt.expect_all_or_drop(
    {
        "has_keys": "txn_id IS NOT NULL AND store_id IS NOT NULL AND product_id IS NOT NULL",
        "positive_quantity": "quantity > 0",
        "positive_price": "unit_price > 0",
        "not_in_future": "to_date(txn_timestamp) <= current_date()",
        "discount_within_price": "discount >= 0 AND (net_amount >= 0 OR discount = 0)",
    }
)
@assay.unique("txn_id", latest_by="txn_timestamp")
def silver_sales():
    products = dlt.read("silver_products").select("product_id", "product_name", "category")
    customers = dlt.read("silver_customers").select("customer_id", "customer_key", "city", "state")
    net = F.col("quantity") * F.col("unit_price") - F.col("discount")
    return (
        trimmed("bronze_sales")
        .withColumn("discount", F.coalesce("discount", F.lit(0)).cast("decimal(10,2)"))
        .withColumn("net_amount", net.cast("decimal(12,2)"))
        .join(products, "product_id", "left")
        .join(customers, "customer_id", "left")
        .withColumn("customer_key", F.coalesce("customer_key", F.lit(-1)))
    )


@dlt.table
def quarantine_sales():
    rejected = assay.quarantine("silver_sales")
    return rejected.withColumnRenamed("_reject_reason", "reject_reason").drop("_raw", "_update")


@dlt.table
def gold_daily_store_sales():
    return (
        dlt.read("silver_sales")
        .groupBy(F.to_date("txn_timestamp").alias("txn_date"), "store_id")
        .agg(
            F.sum("net_amount").cast("decimal(12,2)").alias("total_net_sales"),
            F.sum("quantity").cast("int").alias("total_units_sold"),
            F.count("*").cast("int").alias("txn_count"),
            F.avg("net_amount").cast("decimal(10,2)").alias("avg_order_value"),
        )
    )


@dlt.table
def gold_product_category_sales():
    return (
        dlt.read("silver_sales")
        .groupBy("category")
        .agg(
            F.sum("quantity").alias("units_sold"),
            F.sum(F.col("quantity") * F.col("unit_price")).alias("gross_revenue"),
            F.sum("net_amount").alias("net_revenue"),
        )
    )


@dlt.table
def gold_customer_metrics():
    return (
        dlt.read("silver_sales")
        .groupBy("customer_id")
        .agg(
            F.sum("net_amount").alias("total_spend"),
            F.count("*").alias("total_transactions"),
            F.max(F.to_date("txn_timestamp")).alias("last_purchase_date"),
        )
    )


@assay.audit
def each_sale_is_there_once():
    return spark.sql("SELECT txn_id, count(*) AS n FROM silver_sales GROUP BY 1 HAVING n > 1")


@assay.audit
def no_amount_is_negative():
    return dlt.read("silver_sales").where("least(unit_price, discount, net_amount) < 0")


@assay.audit
def gold_equals_silver_to_the_cent():
    return spark.sql("""
        SELECT * FROM (
            SELECT (SELECT coalesce(sum(total_net_sales), 0) FROM gold_daily_store_sales) AS gold,
                   (SELECT coalesce(sum(net_amount), 0) FROM silver_sales) AS silver
        ) WHERE gold <> silver""")
