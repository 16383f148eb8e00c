"""Files: finding the new ones, reading their rows, and writing rows as files."""
