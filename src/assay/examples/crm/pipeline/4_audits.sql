-- Audits run before anything is published. If one returns a row, the update stops and shows it.

CREATE AUDIT no_orphaned_fact AS
WITH facts AS (
  SELECT
    CASE
      WHEN p.product_key IS NULL THEN concat('product ', s.product)
      WHEN c.account_key IS NULL THEN concat('account ', s.account)
      WHEN a.agent_key IS NULL THEN concat('agent ', s.sales_agent)
      WHEN engaged.date_key IS NULL OR closed.date_key IS NULL THEN 'a date'
    END AS missing,
    f.close_value
  FROM gold.fact_opportunity f
  JOIN silver.sales_pipeline s ON s.opportunity_id = f.opportunity_id
  LEFT JOIN gold.dim_product p ON p.product_key = f.product_key
  LEFT JOIN gold.dim_account c ON c.account_key = f.account_key
  LEFT JOIN gold.dim_agent a ON a.agent_key = f.agent_key
  LEFT JOIN gold.dim_date engaged ON engaged.date_key = f.engage_date_key
  LEFT JOIN gold.dim_date closed ON closed.date_key = f.close_date_key
)
SELECT missing, count(*) AS opportunities, sum(close_value) AS worth
FROM facts
WHERE missing IS NOT NULL
GROUP BY missing;

CREATE AUDIT totals_equal_silver AS
WITH in_silver AS (
  SELECT count(*) AS silver_rows, sum(close_value) FILTER (WHERE deal_stage = 'Won') AS silver_won
  FROM silver.sales_pipeline
)
SELECT *
FROM in_silver,
  (SELECT count(*) AS gold_rows FROM gold.fact_opportunity),
  (SELECT sum(revenue) AS gold_won FROM gold.mart_revenue)
WHERE silver_rows <> gold_rows OR silver_won IS DISTINCT FROM gold_won;
