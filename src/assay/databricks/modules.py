"""The globals and modules that Databricks gives to pipeline code, apart from `dlt`."""

from importlib.machinery import PathFinder
from types import SimpleNamespace
from typing import Any

from assay.databricks.dbutils import DBUtils, display, display_html
from assay.databricks.unsupported import Refusing
from assay.engine.session.builder import Builder
from assay.engine.session.user_session import NO_RDDS, UserSession
from assay.project.project import Project


def platform_globals(project: Project, session: UserSession) -> dict[str, Any]:
    return {
        "spark": session,
        "sqlContext": session,
        "sc": Refusing("sc", NO_RDDS),
        "dbutils": DBUtils(session.conf, project.path_map),
        "display": display,
        "displayHTML": display_html,
    }


def platform_modules(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Code often imports these and never uses them, so an import alone must not fail."""
    delta = {"DeltaTable": Refusing("DeltaTable", "Change a table with create_auto_cdc_flow.")}
    return {
        **_sdk(given),
        "databricks.sdk.runtime": given,
        "databricks.connect": {
            "DatabricksSession": SimpleNamespace(builder=Builder(given["spark"]))
        },
        "pyspark.context": {"SparkContext": Refusing("SparkContext", NO_RDDS)},
        "pyspark.dbutils": {"DBUtils": lambda spark=None: given["dbutils"]},
        "delta": {**delta, "configure_spark_with_delta_pip": lambda builder, *_, **__: builder},
        "delta.tables": delta,
    }


def _sdk(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Code that is written in an editor takes `dbutils` from the SDK's client."""
    package = PathFinder.find_spec("databricks")
    if package and PathFinder.find_spec("sdk", package.submodule_search_locations or []):
        return {}
    client = Refusing("WorkspaceClient()", "There is no workspace here: it has only `dbutils`.")
    vars(client)["dbutils"] = given["dbutils"]
    return {"databricks.sdk": {"WorkspaceClient": lambda *args, **kwargs: client}}
