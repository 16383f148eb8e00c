"""Spark's behaviour in plain Python, a value at a time, for the rows that Sail cannot do.

Dates are days and timestamps are microseconds since 1970, so that any year can be held.
"""
