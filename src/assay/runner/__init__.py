"""Runs an update: stages each group of tables, audits it and publishes it, once or continuously."""
