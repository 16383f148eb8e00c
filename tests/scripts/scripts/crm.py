# Fabric notebook source

# METADATA ********************

# META {"kernel_info": {"name": "synapse_pyspark"}}

# PARAMETERS CELL ********************

uploads = "Files/crm"

# CELL ********************

from delta.tables import *
from pyspark.sql.functions import *
from pyspark.sql.types import *

for layer in ("bronze", "silver", "gold"):
    spark.sql(f"CREATE SCHEMA IF NOT EXISTS {layer}")

for name in ("accounts", "products", "sales_teams", "sales_pipeline", "data_dictionary"):
    df = spark.read.options(header=True, escape='"').csv(f"{uploads}/{name}.csv")
    df.write.format("delta").mode("overwrite").saveAsTable(f"bronze.{name}")

# CELL ********************

TYPES = {
    "accounts": {"year_established": "int", "revenue": "decimal(12,2)", "employees": "int"},
    "products": {"sales_price": "decimal(12,2)"},
    "sales_teams": {},
    "data_dictionary": {},
}
for name, types in TYPES.items():
    df = spark.read.table(f"bronze.{name}")
    if name == "accounts":
        df = df.na.fill("None", ["subsidiary_of"])
    df = df.withColumns({c: col(c).cast(t) for c, t in types.items()})
    df = df.withColumn("created_on", current_timestamp())
    df.write.mode("overwrite").option("overwriteSchema", "true").saveAsTable(f"silver.{name}")

# CELL ********************

deals = (
    DeltaTable.createIfNotExists(spark)
    .tableName("silver.sales_pipeline")
    .addColumn("opportunity_id", StringType(), nullable=False)
    .addColumn("sales_agent", StringType())
    .addColumn("product", StringType())
    .addColumn("account", StringType())
    .addColumn("deal_stage", StringType())
    .addColumn("engage_date", DateType())
    .addColumn("close_date", DateType())
    .addColumn("close_value", "DECIMAL(12,2)")
    .addColumn("created_on", TimestampType())
    .execute()
)
updates = (
    spark.read.table("bronze.sales_pipeline")
    .fillna({"account": "None", "close_value": "0"})
    .withColumn("created_on", current_timestamp())
)
display(updates, summary=True)
(
    deals.alias("silver")
    .merge(updates.alias("updates"), "silver.opportunity_id = updates.opportunity_id")
    .whenMatchedUpdate(set={c: f"updates.{c}" for c in ("deal_stage", "close_date", "close_value")})
    .whenNotMatchedInsertAll()
    .execute()
)

# MARKDOWN ********************

# The product list spells one name with a space.

# CELL ********************

orphans = deals.toDF().join(spark.table("silver.products"), "product", "left_anti")
print("orphans:", *orphans.agg(count("*"), sum("close_value")).first())
deals.update(col("product") == "GTXPro", {"product": lit("GTX Pro")})
assert orphans.count() == 0

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE TABLE gold.dim_account USING DELTA AS
# MAGIC SELECT row_number() OVER (ORDER BY account) AS account_key, account, sector
# MAGIC FROM silver.accounts;
# MAGIC INSERT INTO gold.dim_account VALUES (-1, 'Unknown', NULL);
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold.dim_product USING DELTA AS
# MAGIC SELECT row_number() OVER (ORDER BY product) AS product_key, product, series
# MAGIC FROM silver.products UNION ALL SELECT -1, 'Unknown', 'Unknown';
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold.dim_agent USING DELTA AS
# MAGIC SELECT row_number() OVER (ORDER BY sales_agent) AS agent_key, sales_agent, regional_office
# MAGIC FROM silver.sales_teams UNION ALL SELECT -1, 'Unknown', 'Unknown';
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold.dim_date USING DELTA AS
# MAGIC SELECT int(date_format(day, 'yyyyMMdd')) AS date_key, day,
# MAGIC   concat(year(day), '-Q', quarter(day)) AS quarter
# MAGIC FROM (SELECT explode(array(engage_date, close_date)) AS day FROM silver.sales_pipeline)
# MAGIC WHERE day IS NOT NULL GROUP BY day UNION ALL SELECT -1, NULL, 'Unknown';
# MAGIC
# MAGIC CREATE OR REPLACE TABLE gold.fact_opportunity USING DELTA AS
# MAGIC SELECT opportunity_id, nvl(account_key, -1) AS account_key, product_key, agent_key,
# MAGIC   nvl(date_key, -1) AS date_key, deal_stage, close_value
# MAGIC FROM silver.sales_pipeline s
# MAGIC LEFT JOIN gold.dim_account USING (account)
# MAGIC JOIN gold.dim_product USING (product)
# MAGIC JOIN gold.dim_agent USING (sales_agent)
# MAGIC LEFT JOIN gold.dim_date d ON d.day = s.close_date;
# MAGIC
# MAGIC CREATE OR REPLACE VIEW gold.mart_sales AS
# MAGIC SELECT quarter, regional_office, series,
# MAGIC   round(count_if(deal_stage = 'Won') / count(*), 4) AS win_rate,
# MAGIC   sum(if(deal_stage = 'Won', close_value, 0)) AS revenue
# MAGIC FROM gold.fact_opportunity
# MAGIC JOIN gold.dim_date USING (date_key)
# MAGIC JOIN gold.dim_agent USING (agent_key)
# MAGIC JOIN gold.dim_product USING (product_key)
# MAGIC WHERE deal_stage IN ('Won', 'Lost') GROUP BY ALL
