"""`assay retry`, `reload` and `set-aside`. Each is an update that changes rows which have landed."""
