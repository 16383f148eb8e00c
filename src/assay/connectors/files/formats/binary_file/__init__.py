"""Files of any kind, as bytes."""
