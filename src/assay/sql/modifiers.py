"""IGNORE NULLS and WITHIN GROUP, for which a plan has no nodes, as plain calls."""

from assay.logical import build
from assay.logical.filtered_aggregates import PICKERS
from assay.logical.tree import Expression
from assay.sql import shapes
from assay.sql.scope import parts_of


def ignore_nulls(call: Expression) -> bool:
    """Add the argument that makes a call skip NULLs. False if its function has none."""
    function, arguments = shapes.function(call), call.unresolved_function.arguments
    if function in PICKERS:
        del arguments[1:]
    elif function != "nth_value":
        return function in ("collect_list", "collect_set", "array_agg")  # they always skip them
    arguments.append(build.literal(True))
    return True


def within_group(call: Expression, order: list[Expression.SortOrder]) -> Expression | None:
    """None where no plain call gives the same answer."""
    function, arguments = shapes.function(call), call.unresolved_function.arguments
    if len(order) != 1 or not arguments:
        return None
    key, rising = order[0].child, order[0].direction == order[0].SORT_DIRECTION_ASCENDING
    if function == "percentile_cont":
        share = arguments[0] if rising else build.call("-", build.literal(1), arguments[0])
        return build.call("percentile", key, share)
    if function not in ("listagg", "string_agg"):
        return None
    value, separator = [*arguments, build.literal("")][:2]
    if call.unresolved_function.is_distinct:
        if shapes.references(key) != shapes.references(value) or not parts_of(key):
            return None
        values = build.call("sort_array", build.call("collect_set", value), build.literal(rising))
    else:
        nulls_small = rising == (order[0].null_ordering == order[0].SORT_NULLS_FIRST)
        rank = build.call("isNotNull" if nulls_small else "isNull", key)
        fields = {"rank": rank, "key": key, "value": value}
        rows = build.call("collect_list", build.struct(fields.items()))
        rows = build.call("sort_array", rows, build.literal(rising))
        take = build.lambda_of(["row"], build.field(build.variable("row"), "value"))
        values = build.call("transform", rows, take)
    any_value = build.call(">", build.call("count", value), build.literal(0))
    return build.call("when", any_value, build.call("array_join", values, separator))
