"""SQL text, lowered to the same plan as DataFrame code."""

import assay.logical  # noqa: F401  (it must import PySpark first)
