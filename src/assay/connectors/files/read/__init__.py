"""Takes files through their format, and builds batches of rows."""
