"""`assay restore`."""
