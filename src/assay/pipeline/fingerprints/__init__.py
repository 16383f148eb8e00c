"""Hashes of all that decides a flow's rows, apart from its input."""
