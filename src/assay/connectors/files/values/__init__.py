"""Converts the values in files to the types of their columns."""
