"""The kinds of function that change how a query can be run."""

from collections.abc import Iterator, Set

from assay.logical import operators, tree
from assay.logical.aggregates import AGGREGATES
from assay.logical.tree import Expression, Relation

# `window` gives a row for each window that a time falls in, and none for a NULL time.
_GENERATORS = frozenset(
    """
    explode explode_outer inline inline_outer posexplode posexplode_outer stack variant_explode
    variant_explode_outer window
    """.split()  # noqa: SIM905
)
RANDOM = frozenset(
    """
    monotonically_increasing_id rand randn random randstr shuffle spark_partition_id uniform uuid
    """.split()  # noqa: SIM905
)
_GROUPED_UDFS = (202, 252)  # pandas and Arrow aggregates, in PySpark's PythonEvalType


def function_name(expression: Expression) -> str:
    called = expression.unresolved_function.function_name or expression.call_function.function_name
    return called.lower()


def aggregates(node: Relation | Expression) -> bool:
    """Whether it folds many rows into one. An aggregate over a window does not."""
    return any(map(is_aggregate, _outside_windows(node)))


def is_aggregate(call: Expression) -> bool:
    grouped = call.common_inline_user_defined_function.python_udf.eval_type in _GROUPED_UDFS
    return grouped or function_name(call) in AGGREGATES


def generates(node: Relation | Expression) -> bool:
    return any(function_name(part) in _GENERATORS for part in tree.walk_expressions(node))


def sees_other_rows(node: Relation | Expression) -> bool:
    """Whether a row's result depends on the rows around it."""
    return any(
        tree.kind(part) == "window" or function_name(part) == "monotonically_increasing_id"
        for part in tree.walk_expressions(node)
    )


def has_subquery(node: Relation | Expression) -> bool:
    return any(tree.kind(part) == "subquery_expression" for part in tree.walk_expressions(node))


def runs_python(plan: Relation, registered: Set[str]) -> bool:
    return any(
        tree.kind(node) in operators.PYTHON
        or any(
            tree.kind(part) == "common_inline_user_defined_function"
            or function_name(part) in registered
            for part in tree.walk_expressions(node)
        )
        for node in tree.walk(plan)
    )


def is_volatile(plan: Relation, registered: Set[str]) -> bool:
    """Whether running the plan twice may give different rows."""
    return runs_python(plan, registered) or any(
        tree.kind(node) in operators.RANDOM | operators.UNKNOWN
        or any(function_name(part) in RANDOM for part in tree.walk_expressions(node))
        for node in tree.walk(plan)
    )


def _outside_windows(node: Relation | Expression) -> Iterator[Expression]:
    if isinstance(node, Expression):
        if tree.kind(node) == "window":
            return
        yield node
    for child in tree.expressions(node):
        yield from _outside_windows(child)
