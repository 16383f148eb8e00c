"""Finds the problems that need attention, for `assay status` and the `on_problem` command."""
