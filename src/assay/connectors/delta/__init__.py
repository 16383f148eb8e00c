"""Delta tables that other tools write, as a source."""
