"""The operators and expressions that a materialized view may use and still refresh incrementally.

Anything else means a full recompute. `tests/histories` must reach each operator that is allowed,
and shows that its updates equal a full recompute. `logical/refresh_keys.py` says where in a query
each may stand.
"""

from collections.abc import Iterator

from assay.flows.incremental import allowed_functions
from assay.logical import driving_path, operators, sorts, tree
from assay.logical.functions import function_name
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

_JOINS = ("inner", "cross", "left outer", "right outer", "full outer", "left semi", "left anti")
_FORMS = {
    "aggregate": ["aggregate", "rollup", "cube", "pivot"],
    "join": [f"{how} join" for how in _JOINS],
    "limit": ["limit after a sort"],
    "read": ["scan"],
    "set_op": ["union", "intersect", "except"],
}
"""Of these operators, only some forms are allowed."""

OPERATORS = {
    form: operators.FIELDS[kind] - {"grouping_sets"}
    for kind in operators.INCREMENTAL
    for form in _FORMS.get(kind, [kind.replace("_", " ")])
}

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
        if option.name not in OPERATORS[operator]:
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
