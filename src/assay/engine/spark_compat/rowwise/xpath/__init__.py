"""XPath 1.0. Sail has a later version, which compares and converts otherwise."""
