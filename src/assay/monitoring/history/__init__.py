"""Reads past updates from the journal, for `assay history` and the web pages."""
