"""How a rewrite learns the columns of a plan without knowing the engine."""

from collections.abc import Callable

from pyspark.sql.types import StructType

from assay.errors import CodeError
from assay.logical.tree import Relation

Resolver = Callable[[Relation], StructType]
"""Gives the columns of a plan that holds no SQL text. Raises CodeError if the plan is wrong."""


def resolves(plan: Relation, resolver: Resolver) -> bool:
    try:
        resolver(plan)
    except CodeError:
        return False
    return True
