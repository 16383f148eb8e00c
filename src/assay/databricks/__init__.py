"""What users' code expects of the platform: `dbutils`, mounts and Databricks' modules."""
