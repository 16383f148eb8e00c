"""Converts a query's column to the type that its table stores."""

from collections.abc import Callable
from functools import partial

from pyspark.sql.types import ArrayType, DataType, MapType, NullType, StructType

from assay.logical import build
from assay.logical.build import call
from assay.logical.tree import Expression


def converted(value: Expression, own: DataType, wanted: DataType, depth: int = 0) -> Expression:
    """Like a cast, but a struct's fields are matched by name."""
    if own.simpleString() == wanted.simpleString():
        return value
    if isinstance(own, NullType):
        return build.null(wanted)
    if isinstance(own, StructType) and isinstance(wanted, StructType):
        return with_fields(value, own, wanted, partial(converted, depth=depth))
    if "struct<" not in own.simpleString():
        return build.cast(value, wanted)
    item, key = f"assay_item_{depth}", f"assay_key_{depth}"
    if isinstance(own, ArrayType) and isinstance(wanted, ArrayType):
        inner = converted(build.variable(item), own.elementType, wanted.elementType, depth + 1)
        return call("transform", value, build.lambda_of([item], inner))
    if isinstance(own, MapType) and isinstance(wanted, MapType):
        inner = converted(build.variable(item), own.valueType, wanted.valueType, depth + 1)
        value = call("transform_values", value, build.lambda_of([key, item], inner))
    return build.cast(value, wanted)


def with_fields(
    struct: Expression,
    source: StructType,
    to: StructType,
    change: Callable[[Expression, DataType, DataType], Expression],
) -> Expression:
    """The struct with the fields of `to`, which pair up by name. One that it lacks is NULL."""
    own = {it.name.lower(): it for it in source}
    members = []
    for field in to:
        member = build.null(field.dataType)
        if found := own.get(field.name.lower()):
            member = change(build.field(struct, found.name), found.dataType, field.dataType)
        members.append((field.name, member))
    return call("when", call("isnotnull", struct), build.struct(members))
