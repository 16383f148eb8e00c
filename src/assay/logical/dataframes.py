"""Passes between PySpark's DataFrames and Columns, and their plans."""

from typing import Any, cast

from pyspark.sql import Column, DataFrame
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame
from pyspark.sql.connect.plan import LogicalPlan

from assay.logical import tree
from assay.logical.tree import Expression, Relation


class _Given(LogicalPlan):
    def __init__(self, relation: Relation) -> None:
        super().__init__(None)
        self._relation = tree.copy(relation)
        self._relation.common.plan_id = self._plan_id

    def plan(self, session: Any) -> Relation:
        return tree.copy(self._relation)


def frame(relation: Relation, session: Any) -> DataFrame:
    return ConnectFrame(_Given(relation), session)


def plan_of(data: DataFrame) -> Relation:
    connected = cast(ConnectFrame, data)
    return connected._plan.plan(connected._session.client)


def expression_of(column: Column, session: Any) -> Expression:
    made: Expression = cast(Any, column).to_plan(session.client)
    return made
