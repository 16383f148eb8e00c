-- A star schema. Each dimension has an unknown member, with the key -1, for facts that name none.
-- Keys are hashes of names, so a new member changes no other member's key.
USE SCHEMA gold;

CREATE OR REFRESH MATERIALIZED VIEW dim_account AS
SELECT xxhash64(account) AS account_key, account, sector, year_established, revenue, employees,
  office_location, subsidiary_of
FROM silver.accounts
UNION ALL
SELECT -1, 'Unknown', NULL, NULL, NULL, NULL, NULL, NULL;

CREATE OR REFRESH MATERIALIZED VIEW dim_product AS
SELECT xxhash64(product) AS product_key, product, series, sales_price FROM silver.products
UNION ALL
SELECT -1, 'Unknown', 'Unknown', NULL;

CREATE OR REFRESH MATERIALIZED VIEW dim_agent AS
SELECT xxhash64(sales_agent) AS agent_key, sales_agent, manager, regional_office
FROM silver.sales_teams
UNION ALL
SELECT -1, 'Unknown', 'Unknown', 'Unknown';

CREATE OR REFRESH MATERIALIZED VIEW dim_date AS
WITH span AS (
  SELECT min(least(engage_date, close_date)) AS first, max(greatest(engage_date, close_date)) AS last
  FROM silver.sales_pipeline
), days AS (
  SELECT explode(sequence(first, last)) AS day FROM span
)
SELECT date_format(day, 'yyyyMMdd')::int AS date_key, day, year(day) AS year, month(day) AS month,
  concat(year(day), '-Q', quarter(day)) AS quarter
FROM days
UNION ALL
SELECT -1, NULL, NULL, NULL, 'Unknown';

-- A name that is missing from its dimension keeps its own key, so that the audit finds it.
CREATE OR REFRESH MATERIALIZED VIEW fact_opportunity AS
SELECT
  opportunity_id,
  if(account = 'None', -1, xxhash64(account)) AS account_key,
  if(product IS NULL, -1, xxhash64(product)) AS product_key,
  if(sales_agent IS NULL, -1, xxhash64(sales_agent)) AS agent_key,
  coalesce(date_format(engage_date, 'yyyyMMdd')::int, -1) AS engage_date_key,
  coalesce(date_format(close_date, 'yyyyMMdd')::int, -1) AS close_date_key,
  deal_stage,
  close_value
FROM silver.sales_pipeline;

CREATE TEMPORARY VIEW closed_deals AS
SELECT d.quarter, a.regional_office, p.series, f.deal_stage, f.close_value
FROM fact_opportunity f
JOIN dim_date d ON f.close_date_key = d.date_key
JOIN dim_agent a USING (agent_key)
JOIN dim_product p USING (product_key)
WHERE f.deal_stage IN ('Won', 'Lost');

CREATE OR REFRESH MATERIALIZED VIEW mart_win_rate AS
SELECT quarter, regional_office, series, count(*) AS closed, count_if(deal_stage = 'Won') AS won,
  round(count_if(deal_stage = 'Won') / count(*), 4) AS win_rate
FROM closed_deals
GROUP BY ALL;

CREATE OR REFRESH MATERIALIZED VIEW mart_revenue AS
SELECT quarter, regional_office, series, count(*) AS deals, sum(close_value) AS revenue
FROM closed_deals
WHERE deal_stage = 'Won'
GROUP BY ALL;
