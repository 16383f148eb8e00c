"""The embedded engine: a Sail server in this process."""
