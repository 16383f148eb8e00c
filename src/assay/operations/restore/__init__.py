"""`assay restore` and `assay drop`."""
