"""The kinds of relation and expression that have been compared with Spark, each with its options.

Any other is refused. A test finds each entry in a query whose answer is recorded from Spark.
"""

from assay.errors import UnsupportedError
from assay.logical import operators, tree
from assay.logical.tree import Expression, Relation

_NOT_COMPARED = {"join_data_type", "qualifier", "rename_columns_map", "within_watermark"}
RELATIONS = {kind: operators.FIELDS[kind] - _NOT_COMPARED for kind in operators.COMPARED}
EXPRESSIONS = frozenset(
    {"alias", "call_function", "cast", "common_inline_user_defined_function", "lambda_function"}
    | {"literal", "named_argument_expression", "sort_order", "subquery_expression", "window"}
    | {"unresolved_attribute", "unresolved_extract_value", "unresolved_function", "update_fields"}
    | {"unresolved_named_lambda_variable", "unresolved_regex", "unresolved_star"}
)
_METHODS = {
    "apply_in_pandas_with_state": "applyInPandasWithState",
    "as_of_join": "merge_asof",
    "cached_remote_relation": "checkpoint",
    "collect_metrics": "observe",
    "nearest_by_join": "nearestByJoin",
    "parse": "spark.read of a DataFrame",
    "relation_changes": "changes",
    "transform_with_state_info": "transformWithState",
    "with_watermark": "withWatermark",
    "within_watermark": "dropDuplicatesWithinWatermark",
}
"""What users call the kinds and options that they may meet."""


def refusal(what: str, hint: str = "") -> UnsupportedError:
    return UnsupportedError(f"{what} is not supported.", hint=hint)


def relation_kind(node: Relation) -> str:
    kind = tree.kind(node)
    if kind not in RELATIONS:
        raise refusal(f"`{_METHODS.get(kind, kind)}`")
    for field, value in tree.body(node).ListFields():
        if field.name not in RELATIONS[kind] and value is not False:
            raise refusal(f"`{_METHODS.get(field.name) or f'{kind} with {field.name}'}`")
    return kind


def expression_kind(value: Expression) -> str:
    if (kind := tree.kind(value)) not in EXPRESSIONS:
        raise refusal(f"An expression of the kind `{kind}`")
    return kind
