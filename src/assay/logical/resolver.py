"""How a rewrite learns the columns of a plan without knowing the engine."""

from collections.abc import Callable

from pyspark.sql.types import StructType

from assay.logical.tree import Relation

Resolver = Callable[[Relation], StructType]
"""Gives the columns of a plan that holds no SQL text. Raises CodeError if the plan is wrong."""
