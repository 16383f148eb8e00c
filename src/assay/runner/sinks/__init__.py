"""Sends rows on to sinks, once they are published."""
