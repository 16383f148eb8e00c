"""The one way to write a table: runs a query, applies expectations, and counts every row."""
