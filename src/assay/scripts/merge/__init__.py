"""MERGE INTO."""
