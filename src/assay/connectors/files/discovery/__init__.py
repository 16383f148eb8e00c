"""Lists files, and finds what has changed since they landed."""
