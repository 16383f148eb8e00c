"""The one representation of a query: a Spark Connect plan."""

import sys
from importlib import import_module


def _import_client() -> None:
    """Under `python -c`, PySpark believes that it runs its own doctests, and exits."""
    main = vars(sys.modules["__main__"])
    lent = "__file__" not in main
    main.setdefault("__file__", "<string>")
    try:
        import_module("pyspark.sql.connect")
    finally:
        if lent:
            del main["__file__"]


_import_client()
# Protobuf would parse only 100 levels, and its `append`, `extend` and constructors all parse.
import_module("google._upb._message").SetAllowOversizeProtos(True)
