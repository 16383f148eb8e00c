"""`assay maintain`: expires rows, compacts, and deletes what is past the retention."""
