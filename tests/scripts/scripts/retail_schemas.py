# Databricks notebook source
SCHEMAS = {
    "sales": """txn_id STRING, txn_timestamp TIMESTAMP, store_id STRING, customer_id STRING,
        product_id STRING, quantity INT, unit_price DECIMAL(10,2), discount DECIMAL(10,2)""",
    "customers": """customer_id STRING, first_name STRING, last_name STRING, email STRING,
        phone STRING, city STRING, state STRING, signup_date DATE""",
    "products": """product_id STRING, product_name STRING, category STRING,
        price DECIMAL(10,2), cost DECIMAL(10,2)""",
}
