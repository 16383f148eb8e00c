"""Compiles a pipeline's tables against the lake, and orders them into the plan of an update."""
