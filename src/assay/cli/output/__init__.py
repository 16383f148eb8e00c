"""Prints results for people and for programs."""
