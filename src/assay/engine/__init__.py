"""A Spark Connect session that only computes, and gives Spark's answers."""

import assay.logical  # noqa: F401  (it must be the first to import PySpark's client)
