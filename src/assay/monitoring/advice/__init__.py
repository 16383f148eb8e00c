"""Advice on the bronze, silver and gold layers. It never changes or stops an update."""
