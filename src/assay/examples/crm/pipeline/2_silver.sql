-- Casts the columns, fills missing values and standardizes spellings.
USE SCHEMA silver;

CREATE OR REFRESH STREAMING TABLE accounts (
  CONSTRAINT has_name EXPECT (account IS NOT NULL) ON VIOLATION DROP ROW
) AS SELECT
  account,
  sector,
  year_established::int AS year_established,
  revenue::decimal(12, 2) AS revenue,
  employees::int AS employees,
  office_location,
  coalesce(subsidiary_of, 'None') AS subsidiary_of,
  current_timestamp() AS created_on
FROM STREAM bronze.accounts;

CREATE OR REFRESH STREAMING TABLE products (
  CONSTRAINT has_name EXPECT (product IS NOT NULL) ON VIOLATION DROP ROW
) AS SELECT
  product,
  series,
  sales_price::decimal(12, 2) AS sales_price,
  current_timestamp() AS created_on
FROM STREAM bronze.products;

CREATE OR REFRESH STREAMING TABLE sales_teams (
  CONSTRAINT has_name EXPECT (sales_agent IS NOT NULL) ON VIOLATION DROP ROW
) AS SELECT sales_agent, manager, regional_office, current_timestamp() AS created_on
FROM STREAM bronze.sales_teams;

CREATE OR REFRESH STREAMING TABLE data_dictionary AS
SELECT `Table` AS table_name, Field AS field, Description AS description,
  current_timestamp() AS created_on
FROM STREAM bronze.data_dictionary;

CREATE OR REFRESH STREAMING TABLE sales_pipeline (
  CONSTRAINT has_id EXPECT (opportunity_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT known_stage EXPECT (deal_stage IN ('Prospecting', 'Engaging', 'Won', 'Lost'))
    ON VIOLATION DROP ROW,
  CONSTRAINT readable_value EXPECT (close_value >= 0) ON VIOLATION DROP ROW
) AS SELECT
  opportunity_id,
  sales_agent,
  -- The product list spells it with a space. Without this, the audit no_orphaned_fact fails.
  replace(product, 'GTXPro', 'GTX Pro') AS product,
  coalesce(account, 'None') AS account,
  deal_stage,
  engage_date::date AS engage_date,
  close_date::date AS close_date,
  coalesce(close_value, '0')::decimal(12, 2) AS close_value,
  current_timestamp() AS created_on
FROM STREAM bronze.sales_pipeline;
