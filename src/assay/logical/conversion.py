"""Converts a query's column to the type that its table stores."""

from pyspark.sql.types import ArrayType, DataType, MapType, NullType, StructType

from assay.logical import build
from assay.logical.build import call, literal
from assay.logical.tree import Expression


def converted(value: Expression, own: DataType, wanted: DataType, depth: int = 0) -> Expression:
    """Like a cast, but a struct's fields are matched by name."""
    if own.simpleString() == wanted.simpleString():
        return value
    if isinstance(own, NullType):
        return build.null(wanted)
    if isinstance(own, StructType) and isinstance(wanted, StructType):
        return call("when", call("isnotnull", value), _struct(value, own, wanted, depth))
    if "struct<" not in own.simpleString():
        return build.cast(value, wanted)
    item, key = (_variable(f"assay_{name}_{depth}") for name in ("item", "key"))
    if isinstance(own, ArrayType) and isinstance(wanted, ArrayType):
        inner = converted(item, own.elementType, wanted.elementType, depth + 1)
        return call("transform", value, _lambda(inner, item))
    if isinstance(own, MapType) and isinstance(wanted, MapType):
        inner = converted(item, own.valueType, wanted.valueType, depth + 1)
        value = call("transform_values", value, _lambda(inner, key, item))
    return build.cast(value, wanted)


def _variable(name: str) -> Expression:
    variable = Expression()
    variable.unresolved_named_lambda_variable.name_parts.append(name)
    return variable


def _lambda(body: Expression, *variables: Expression) -> Expression:
    made = Expression()
    made.lambda_function.arguments.extend(v.unresolved_named_lambda_variable for v in variables)
    made.lambda_function.function.CopyFrom(body)
    return made


def _struct(value: Expression, own: StructType, wanted: StructType, depth: int) -> Expression:
    given = {field.name.lower(): field for field in own}
    arguments = []
    for field in wanted:
        member = build.null(field.dataType)
        if found := given.get(field.name.lower()):
            taken = build.field(value, found.name)
            member = converted(taken, found.dataType, field.dataType, depth)
        arguments += [literal(field.name), member]
    return call("named_struct", *arguments)
