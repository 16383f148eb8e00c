"""Runs a project's Python and SQL files, and collects the datasets that they declare."""
