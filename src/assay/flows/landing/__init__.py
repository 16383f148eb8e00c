"""Lands what is new at a flow's sources."""
