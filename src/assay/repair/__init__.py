"""`assay retry`, `reload` and `set-aside`: updates that change rows which have landed."""
