"""The one representation of a query: a Spark Connect plan."""

import sys
from importlib import import_module

from assay.patches import protobuf, python

_main_file = getattr(sys.modules["__main__"], "__file__", "<string>")
with python.MAIN_FILE.applied({"__file__": _main_file}):
    import_module("pyspark.sql.connect")
protobuf.allow_deep_messages()
