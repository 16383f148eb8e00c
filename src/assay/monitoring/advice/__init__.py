"""Advice on layers. It never changes or stops an update."""
