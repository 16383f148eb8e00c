"""Tries code without publishing: unit tests, `plan --diff` and previews."""
