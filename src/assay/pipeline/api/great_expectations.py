"""Lets an audit use Great Expectations."""

import os
from collections.abc import Iterable
from typing import Any

from pyspark.sql import DataFrame

from assay.errors import UsageError

_COLUMNS = "expectation STRING, arguments STRING, found STRING"
_SHOWN = ("observed_value", "unexpected_count", "partial_unexpected_list")


def great_expectations(table: DataFrame, expectations: Iterable[Any] | Any) -> DataFrame:
    """A row for each expectation that the table fails, given a list of them or a suite.

    The library checks a pandas DataFrame, so the table must fit in memory.
    """
    os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")  # it would report its use to its makers
    try:
        import great_expectations as gx
    except ImportError:
        raise UsageError(
            "Great Expectations is not installed.", hint='pip install "assay-lakehouse[checks]"'
        ) from None
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("assay").add_dataframe_asset("staged")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
        {"dataframe": table.toPandas()}
    )
    results = [batch.validate(one) for one in getattr(expectations, "expectations", expectations)]
    failed = [_described(result) for result in results if not result.success]
    return table.sparkSession.createDataFrame(failed, _COLUMNS)


def _described(result: Any) -> tuple[str, str, str]:
    asked = result.expectation_config
    arguments = {key: value for key, value in asked.kwargs.items() if key != "batch_id"}
    found = {key: result.result[key] for key in _SHOWN if key in result.result}
    return asked.type, _listed(arguments), _listed(found) or "it could not be checked"


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
