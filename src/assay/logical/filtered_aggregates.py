"""Aggregates over some of a group's rows: those of a FILTER, or of one cell of a pivot."""

from collections.abc import Callable, Sequence

from pyspark.sql.types import BooleanType, DataType, NumericType

from assay.logical import build, tree
from assay.logical.tree import Expression

PICKERS = ("first", "last", "first_value", "last_value", "any_value")


def only_where(aggregate: Expression, condition: Expression) -> Expression:
    """The aggregate over the rows that meet the condition. Others become NULLs, which it skips."""
    made = tree.copy(aggregate)
    function, arguments = made.unresolved_function.function_name, made.unresolved_function.arguments
    if function in PICKERS and not (arguments[1:] and arguments[1].literal.boolean):
        # These may pick a NULL, so the value is wrapped to tell it from a row that was left out.
        wrapped = build.struct([("value", arguments[0])])
        picked = build.call(function, build.call("when", condition, wrapped), build.literal(True))
        return build.field(picked, "value")
    if not arguments:
        arguments.append(build.literal(1))
    for deciding in arguments[1:2] if function in ("max_by", "min_by") else arguments[:1]:
        deciding.CopyFrom(build.call("when", condition, deciding))
    return made


def cell(
    value: Expression,
    test: Expression,
    types: Sequence[DataType],
    is_aggregate: Callable[[Expression], bool],
) -> Expression:
    """`types` are those of all the pivot's aggregates.

    If they are numbers or booleans, Spark aggregates first, and a cell with no rows is NULL even
    for a count. Otherwise it makes NULLs of the other rows, and has `first` and `last` skip NULLs.
    """
    aggregates_first = all(isinstance(it, NumericType | BooleanType) for it in types)

    def narrow(part: Expression) -> Expression | None:
        if not is_aggregate(part):
            return None
        call = part.unresolved_function
        if not aggregates_first and call.function_name in PICKERS[:4]:
            part = build.call(call.function_name, call.arguments[0], build.literal(True))
        return only_where(part, test)

    narrowed = tree.rewrite_expressions(value, narrow)
    any_row = build.call(">", only_where(build.count(), test), build.literal(0))
    return build.call("when", any_row, narrowed) if aggregates_first else narrowed
