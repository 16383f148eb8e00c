"""Dates, timestamps, intervals and times of day.

Sail's calendar ends at the year 262,000 and its summer time at 2099, and it counts intervals as
doubles. So these rules work on the whole numbers that the values are stored as.
"""
