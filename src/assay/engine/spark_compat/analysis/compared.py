"""The kinds of relation and expression that have been compared with Spark, each with its options.

Any other is refused. A test finds each entry in a query whose answer is recorded from Spark.
"""

from assay.errors import UnsupportedError
from assay.logical import tree
from assay.logical.tree import Expression, Relation


def _listed(**kinds: str) -> dict[str, frozenset[str]]:
    return {kind: frozenset(options.split()) for kind, options in kinds.items()}


RELATIONS = _listed(
    aggregate="input group_type grouping_expressions aggregate_expressions pivot grouping_sets",
    co_group_map="input input_grouping_expressions other other_grouping_expressions func",
    common_inline_user_defined_table_function="function_name deterministic arguments python_udtf",
    deduplicate="input column_names all_columns_as_keys",
    drop="input columns column_names",
    drop_na="input cols min_non_nulls",
    fill_na="input cols values",
    filter="input condition",
    group_map="input grouping_expressions func",
    hint="input name parameters",
    join="left right join_condition join_type using_columns",
    lateral_join="left right join_condition join_type",
    limit="input limit",
    local_relation="data schema",
    map_partitions="input func is_barrier",
    offset="input offset",
    project="input expressions",
    range="start end step num_partitions",
    repartition="input num_partitions shuffle",
    repartition_by_expression="input partition_exprs num_partitions",
    replace="input cols replacements",
    sample="input lower_bound upper_bound with_replacement seed deterministic_order",
    set_op="left_input right_input set_op_type is_all by_name allow_missing_columns",
    sort="input order is_global",
    subquery_alias="input alias",
    tail="input limit",
    to_df="input column_names",
    to_schema="input schema",
    unpivot="input ids values variable_column_name value_column_name",
    unresolved_table_valued_function="function_name arguments",
    with_columns="input aliases",
    with_columns_renamed="input renames",
    with_relations="root references",
)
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
