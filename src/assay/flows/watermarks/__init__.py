"""Watermarks, late rows and the closing of time windows."""
