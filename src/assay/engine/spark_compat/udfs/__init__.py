"""Users' Python functions: when they are called, and how their values are converted."""
