"""The operators and expressions that a view may hold and still be updated by group.

Anything else makes it run in full. `tests/histories` must reach each operator that is listed here,
and shows that its updates equal a full recompute. `plan/pivots.py` says where each may stand.
"""

from collections.abc import Iterator

from assay.flows.incremental import allowed_functions
from assay.logical import driving_path, sorts, tree
from assay.logical.functions import function_name
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

_JOIN = "left right join_condition join_type using_columns join_data_type"
_SET = "left_input right_input set_op_type is_all by_name allow_missing_columns"
_AGGREGATE = "input group_type grouping_expressions aggregate_expressions"

OPERATORS = {
    "scan": "is_streaming data_source",
    "local relation": "data schema",
    "range": "start end step num_partitions",
    "unresolved table valued function": "function_name arguments",
    "project": "input expressions",
    "filter": "input condition",
    "with columns": "input aliases",
    "with columns renamed": "input rename_columns_map renames",
    "to df": "input column_names",
    "drop": "input columns column_names",
    "drop na": "input cols min_non_nulls",
    "fill na": "input cols values",
    "replace": "input cols replacements",
    "unpivot": "input ids values variable_column_name value_column_name",
    "subquery alias": "input alias qualifier",
    "hint": "input name parameters",
    "repartition": "input num_partitions shuffle",
    "repartition by expression": "input partition_exprs num_partitions",
    "with watermark": "input event_time delay_threshold",
    "sort": "input order is_global",
    "limit after a sort": "input limit",
    "deduplicate": "input column_names all_columns_as_keys within_watermark",
    "with relations": "root references",
    "lateral join": "left right join_condition join_type",
    "inner join": _JOIN,
    "cross join": _JOIN,
    "left outer join": _JOIN,
    "right outer join": _JOIN,
    "full outer join": _JOIN,
    "left semi join": _JOIN,
    "left anti join": _JOIN,
    "union": _SET,
    "intersect": _SET,
    "except": _SET,
    "aggregate": _AGGREGATE,
    "rollup": _AGGREGATE,
    "cube": _AGGREGATE,
    "pivot": f"{_AGGREGATE} pivot",
}
"""Each with the fields that it may set, so that an option which Spark adds is not passed over."""

EXPRESSIONS = frozenset(
    """
    alias call_function cast lambda_function literal subquery_expression unresolved_attribute
    unresolved_extract_value unresolved_function unresolved_named_lambda_variable unresolved_regex
    unresolved_star update_fields window
    """.split()  # noqa: SIM905
)

FUNCTIONS = (
    allowed_functions.SCALAR
    | allowed_functions.GENERATORS
    | allowed_functions.AGGREGATES
    | allowed_functions.WINDOW_FUNCTIONS
)


def unlisted_in(plan: Relation) -> str:
    """The first thing in the plan, or in its subqueries, that is on no list."""
    return next((why for node in tree.walk(plan) for why in _unlisted_at(node)), "")


def operator_of(node: Relation) -> str:
    kind, body = tree.kind(node), tree.body(node)
    if scan_of(node):
        kind = "scan"
    elif kind == "join":
        kind = f"{driving_path.join_type(node)} join"
    elif kind == "set_op":
        kind = body.SetOpType.Name(body.set_op_type).removeprefix("SET_OP_TYPE_")
    elif kind == "aggregate" and body.group_type != body.GROUP_TYPE_GROUPBY:
        kind = body.GroupType.Name(body.group_type).removeprefix("GROUP_TYPE_")
    elif kind == "limit" and sorts.follows_sort(node):
        kind = "limit after a sort"
    return kind.lower().replace("_", " ")


def _unlisted_at(node: Relation) -> Iterator[str]:
    operator = operator_of(node)
    if operator not in OPERATORS:
        yield f"it uses {operator}"
        return
    for option, _ in tree.body(node).ListFields():
        if option.name not in OPERATORS[operator].split():
            yield f"it uses {operator} with `{option.name}`"
    if called := node.unresolved_table_valued_function.function_name.lower():
        yield from _unlisted_function(called) if called != "range" else ()
    for part in tree.walk_expressions(node):
        yield from _unlisted_expression(part)


def _unlisted_expression(part: Expression) -> Iterator[str]:
    if (kind := tree.kind(part)) not in EXPRESSIONS:
        yield f"it has an expression of the kind {kind.replace('_', ' ')}"
    elif name := function_name(part):
        yield from _unlisted_function(name)


def _unlisted_function(name: str) -> Iterator[str]:
    if name not in FUNCTIONS:
        yield f"it calls `{name}`, which is not among the functions that run incrementally"
