"""Reading one dataset from another."""

from pyspark.sql import DataFrame, SparkSession

from assay.engine.session.call_sites import caller
from assay.logical import build, tree
from assay.logical.dataframes import frame
from assay.pipeline.load import registry


def read(name: str) -> DataFrame:
    return registry.active().session.read.table(name)


def read_stream(name: str) -> DataFrame:
    return registry.active().session.readStream.table(name)


def quarantine(name: str) -> DataFrame:
    """The rows that are in the table's quarantine now, as `quarantine(t)` gives them in SQL."""
    relation = build.table_function("quarantine", name)
    if place := caller():
        tree.set_place(relation, place)
    return frame(relation, SparkSession.active())
