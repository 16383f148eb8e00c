"""Rules that make Sail give the values and types that Spark gives."""
