"""Reads a pipeline's settings from a Databricks Asset Bundle."""
