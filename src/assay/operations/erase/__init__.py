"""`assay erase`: takes a person's records, and all that they fed, out of the lake for good."""
