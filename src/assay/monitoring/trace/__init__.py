"""Follows chosen rows back to the records that they were made from."""
