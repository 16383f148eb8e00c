"""Resolves the names and paths in a query to scans, and binds those scans to rows."""
