"""Unit tests of a pipeline: real updates, on given rows, in a scratch lake."""
