"""Refreshes a streaming table by running its query on the new rows."""
