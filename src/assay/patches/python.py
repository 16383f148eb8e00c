"""Patches of Python itself."""

from assay.patches.patch import Patch

_MOUNTS = "Databricks and Fabric mount their storage, so plain Python can open paths like /Volumes."
OPEN = Patch("builtins", "open", reason=_MOUNTS)
IO_OPEN = Patch("io", "open", reason=_MOUNTS)
OS_PATHS = Patch(
    "os",
    "access chmod getxattr listdir listxattr lstat makedirs mkdir remove rename replace rmdir "
    "scandir setxattr stat unlink utime",
    reason=_MOUNTS,
)
MODULES = Patch(
    "sys:modules",
    "dlt pyspark.pipelines pyspark.context pyspark.dbutils delta delta.tables delta.pip_utils "
    "databricks.connect databricks.sdk databricks.sdk.runtime notebookutils mssparkutils",
    reason="Users' code imports these. Other libraries own the names, so ours are not installed.",
)
MAIN_FILE = Patch(
    "__main__",
    "__file__",
    reason="Under `python -c`, PySpark believes that it runs its own doctests, and exits.",
)
