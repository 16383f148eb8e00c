"""Schema inference, hints and evolution."""
