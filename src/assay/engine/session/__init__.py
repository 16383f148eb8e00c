"""The SparkSession that users' code gets."""
