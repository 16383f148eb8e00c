"""Keeps Sail's work on a long plan in proportion to its length."""
