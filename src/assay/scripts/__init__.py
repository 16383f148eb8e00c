"""Runs ordinary PySpark scripts and notebooks. Their writes go through flows and the journal."""
