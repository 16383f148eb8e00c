"""A read's options: their names, their values and their defaults."""
