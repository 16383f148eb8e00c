"""Aggregates and window functions. Each aggregate also runs over a window."""
