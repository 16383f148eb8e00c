"""The globals, modules and DataFrame methods that Databricks and Fabric give to a notebook."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from pyspark import sql
from pyspark.sql import DataFrame, functions, types

from assay.databricks.modules import platform_globals, platform_modules
from assay.databricks.mounts import mounted
from assay.databricks.unsupported import Refusing
from assay.logical.dataframes import plan_of
from assay.patches.pyspark import SCRIPT_FRAME
from assay.pipeline.api.modules import pipeline_modules
from assay.scripts import classic
from assay.scripts.delta_api import DeltaTable, MergeBuilder
from assay.scripts.display import display
from assay.scripts.files import ScriptFiles
from assay.scripts.lakehouse import Lakehouse
from assay.scripts.notebook import Notebooks
from assay.scripts.session import ScriptSession
from assay.scripts.stream_api import StreamWriter
from assay.scripts.table_builder import IdentityGenerator, TableBuilder
from assay.scripts.task_values import TaskValues


@contextmanager
def platform(house: Lakehouse, spark: ScriptSession) -> Iterator[Notebooks]:
    notebooks = Notebooks(house)
    given = notebooks.given = _globals(house, spark, notebooks)
    with ExitStack() as stack:

        def frozen(rows: DataFrame, *args: Any, **kwargs: Any) -> DataFrame:
            folder = stack.enter_context(TemporaryDirectory())
            house.engine.write(house.scope.for_execution(plan_of(rows)), f"{folder}/")
            return spark.read.schema(rows.schema).parquet(folder)

        with_columns = type(spark.range(0)).withColumns
        methods = {
            "display": display,
            "rdd": property(classic.Rdd),
            # Classic Spark takes an empty mapping, and PySpark's client does not.
            "withColumns": lambda rows, new: with_columns(rows, new) if new else rows,
            "writeStream": property(lambda rows: StreamWriter(house, spark.streams, rows)),
            "checkpoint": frozen,
            "localCheckpoint": frozen,
        }
        stack.enter_context(mounted(house.project.path_map))
        with (
            pipeline_modules(_modules(house, given)),
            spark.active(),
            SCRIPT_FRAME.applied(methods),
        ):
            yield notebooks


def _globals(house: Lakehouse, spark: ScriptSession, notebooks: Notebooks) -> dict[str, Any]:
    given = platform_globals(house.project, spark)
    dbutils, fabric = (
        given["dbutils"],
        Refusing("notebookutils", "Here it has `fs` and `notebook`."),
    )
    for tools in (dbutils, fabric):
        vars(tools).update(fs=ScriptFiles(house), notebook=notebooks)
    dbutils.entry_point = notebooks.entry_point
    dbutils.jobs = SimpleNamespace(taskValues=TaskValues(spark.conf))
    dbutils.data = SimpleNamespace(summarize=lambda df, precise=False: display(df, summary=True))
    dbutils.library = SimpleNamespace(restartPython=lambda: None)
    vars(fabric)["mssparkutils"] = fabric
    return {
        **given,
        "display": display,
        "sc": spark.sparkContext,
        "table": spark.table,
        "sql": spark.sql,
        "getArgument": dbutils.widgets.getArgument,
        "udf": functions.udf,
        "notebookutils": fabric,
        "mssparkutils": fabric,
    }


def _modules(house: Lakehouse, given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    modules = platform_modules(given)
    tables = {
        "DeltaTable": type("DeltaTable", (DeltaTable,), {"house": house}),
        "DeltaMergeBuilder": MergeBuilder,
        "DeltaTableBuilder": TableBuilder,
        "IdentityGenerator": IdentityGenerator,
        # `from delta.tables import *` brings these along, and notebooks lean on that.
        **{
            name: getattr(sql, name)
            for name in ("Column", "DataFrame", "SparkSession", "functions")
        },
        **{name: getattr(types, name) for name in ("DataType", "StructField", "StructType")},
    }
    delta = {
        **modules["delta"],
        "DeltaTable": tables["DeltaTable"],
        "tables": SimpleNamespace(**tables),
    }
    fabric = {k: v for k, v in vars(given["notebookutils"]).items() if not k.startswith("_")}
    return {
        **modules,
        "delta": delta,
        "delta.tables": tables,
        "delta.pip_utils": modules["delta"],
        "notebookutils": fabric,
        "mssparkutils": fabric,
    }
