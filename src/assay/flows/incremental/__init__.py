"""Refreshes a view by computing only the groups that have changed."""
