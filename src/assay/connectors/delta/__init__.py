"""Delta tables outside the lake."""
