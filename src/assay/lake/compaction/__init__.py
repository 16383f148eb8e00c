"""Merges small data files."""
