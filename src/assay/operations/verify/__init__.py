"""`assay verify`: checks a lake against itself, and changes nothing."""
