"""Counts the rows that a query's filters and joins leave out."""
