"""Literals: classic Spark takes bytes as an operand, and types a Decimal by its own digits."""

from decimal import Decimal
from typing import Any

from pyspark.sql.connect.expressions import LiteralExpression
from pyspark.sql.connect.functions import lit
from pyspark.sql.types import DataType
from pyspark.sql.utils import enum_to_value

from assay.engine.spark_compat.types import decimal_type

_type_in_connect = LiteralExpression._infer_type


def operand(given: Any) -> Any:
    """Each operator first passes its operand here. A wrapper would hide the user's line."""
    value = enum_to_value(given)
    return lit(value) if isinstance(value, bytes | bytearray) else value


def literal_type(value: Any) -> DataType:
    """Spark Connect gives every Decimal at least ten digits."""
    if not isinstance(value, Decimal) or not value.is_finite():
        return _type_in_connect(value)
    return decimal_type(value)
