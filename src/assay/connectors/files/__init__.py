"""Files as a source: what is new in a folder, and its rows."""
