"""What Assay knows about each operator of a plan, such as `filter` or `join`.

A row of the table gives an operator's name in Spark Connect, the fields that it may set, and its
properties. The fields are listed so that an option which Spark adds is not silently ignored.
An operator with no row is `UNKNOWN`. It has no property that permits anything, and code that looks
for a hazard counts it as having one.
"""

import re

from assay.logical.tree import Relation

_TABLE = """
aggregate(input group_type grouping_expressions aggregate_expressions pivot grouping_sets)
    compared incremental computes
cached_local_relation(hash)
chunked_cached_local_relation(dataHashes schemaHash)
co_group_map(input input_grouping_expressions other other_grouping_expressions func)
    python compared
collect_metrics(input name metrics)
    row_wise same_columns
common_inline_user_defined_table_function(function_name deterministic arguments python_udtf)
    python compared
deduplicate(input column_names all_columns_as_keys within_watermark)
    same_columns compared incremental keeps_keys keeps_using keeps_nulls
drop(input columns column_names)
    row_wise compared incremental keeps_order keeps_keys keeps_ranges keeps_names keeps_records
    merges pushdown correlates keeps_batches
drop_na(input cols min_non_nulls)
    row_wise same_columns filters compared incremental keeps_ranges keeps_places correlates
fill_na(input cols values)
    row_wise compared incremental correlates
filter(input condition)
    row_wise same_columns filters compared incremental keeps_order keeps_keys keeps_using
    keeps_ranges keeps_names keeps_places keeps_records merges pushdown correlates keeps_batches
group_map(input grouping_expressions func)
    python compared
hint(input name parameters)
    row_wise same_columns compared incremental keeps_using keeps_ranges keeps_names keeps_places
    keeps_batches
join(left right join_condition join_type using_columns join_data_type)
    compared incremental keeps_using keeps_names correlates
lateral_join(left right join_condition join_type)
    multiplies compared incremental
limit(input limit)
    same_columns by_position compared incremental
local_relation(data schema)
    compared incremental
map_partitions(input func is_barrier)
    python compared keeps_batches
offset(input offset)
    same_columns by_position compared
project(input expressions)
    row_wise projects compared incremental keeps_order keeps_keys keeps_names keeps_nulls
    keeps_records merges computes pushdown correlates keeps_batches
range(start end step num_partitions)
    compared incremental keeps_batches
read(is_streaming data_source)
    incremental keeps_records
repartition(input num_partitions shuffle)
    row_wise same_columns reorders compared incremental keeps_names keeps_places correlates
    keeps_batches
repartition_by_expression(input partition_exprs num_partitions)
    row_wise same_columns reorders compared incremental keeps_names keeps_places correlates
replace(input cols replacements)
    row_wise compared incremental correlates
sample(input lower_bound upper_bound with_replacement seed deterministic_order)
    row_wise same_columns random compared
set_op(left_input right_input set_op_type is_all by_name allow_missing_columns)
    compared incremental pushdown
sort(input order is_global)
    row_wise same_columns reorders compared incremental keeps_order keeps_keys keeps_using
    keeps_ranges keeps_names keeps_places computes pushdown correlates
subquery_alias(input alias qualifier)
    row_wise same_columns compared incremental keeps_order keeps_keys keeps_ranges keeps_names
    keeps_places keeps_nulls keeps_records pushdown correlates keeps_batches
tail(input limit)
    same_columns by_position compared
to_df(input column_names)
    row_wise compared incremental pushdown keeps_batches
to_schema(input schema)
    compared
unpivot(input ids values variable_column_name value_column_name)
    multiplies compared incremental
unresolved_table_valued_function(function_name arguments)
    compared incremental
with_columns(input aliases)
    row_wise projects compared incremental keeps_order keeps_keys keeps_using keeps_names
    keeps_places keeps_nulls keeps_records merges computes pushdown correlates keeps_batches
with_columns_renamed(input renames rename_columns_map)
    row_wise compared incremental merges keeps_batches
with_relations(root references)
    compared incremental keeps_places
with_watermark(input event_time delay_threshold)
    row_wise same_columns incremental keeps_using keeps_ranges keeps_names keeps_places keeps_nulls
    keeps_records
"""
_ROWS = re.findall(r"(\w+)\((.*)\)((?:\n .*)*)", _TABLE)

FIELDS = {name: frozenset(fields.split()) for name, fields, _ in _ROWS}
UNKNOWN = frozenset(it.name for it in Relation.DESCRIPTOR.oneofs[0].fields) - FIELDS.keys()


def _having(wanted: str) -> frozenset[str]:
    return frozenset(name for name, _, properties in _ROWS if wanted in properties.split())


# What an operator does.
ROW_WISE = _having("row_wise")  # each output row comes from one row of its only input
SAME_COLUMNS = _having("same_columns")  # it changes no column and no value
PROJECTS = _having("projects")  # it computes columns from expressions
FILTERS = _having("filters")  # it drops rows by their own values
BY_POSITION = _having("by_position")  # it picks rows by their place in the input
REORDERS = _having("reorders")  # it sorts rows, or moves them between partitions
MULTIPLIES = _having("multiplies")  # apart from plain joins, it may make several rows of one
RANDOM = _having("random")  # it picks rows by chance
PYTHON = _having("python")  # it runs the user's Python code

# What it has been shown to be safe for. Without one of these, Assay takes the slower way or stops.
COMPARED = _having("compared")  # the embedded engine's answers have been compared with Spark's
INCREMENTAL = _having("incremental")  # a materialized view that has it can refresh incrementally
KEEPS_ORDER = _having("keeps_order")  # the order of a sort below it still holds above it
KEEPS_KEYS = _having("keeps_keys")  # it may stand between windows that share a refresh key
KEEPS_USING = _having("keeps_using")  # `a.k` above it still names the key of a USING join below
KEEPS_RANGES = _having("keeps_ranges")  # files below it can be skipped by a column's range
KEEPS_NAMES = _having("keeps_names")  # a random column below it can be followed by its name
KEEPS_PLACES = _having("keeps_places")  # its input's columns keep their positions
KEEPS_NULLS = _having("keeps_nulls")  # a NULL from a failed cast below it reaches its output
KEEPS_RECORDS = _having("keeps_records")  # a source's values pass it unchanged, unless it sets them
MERGES = _having("merges")  # two of it in a row can become one

# How the embedded engine treats it.
COMPUTES = _having("computes")  # parts of its expressions can be computed in a step below it
PUSHDOWN = _having("pushdown")  # Sail moves filters and projections through it
CORRELATES = _having("correlates")  # the keys of a correlated subquery pass it row by row
KEEPS_BATCHES = _having("keeps_batches")  # a batch that is longer than Sail's own passes as it is


ONE_SIDED = ("left_semi", "left_anti")
"""The joins that only filter their left side."""


def is_one_sided(node: Relation) -> bool:
    return node.join.join_type in (node.join.JOIN_TYPE_LEFT_SEMI, node.join.JOIN_TYPE_LEFT_ANTI)


def is_union(node: Relation) -> bool:
    return node.set_op.set_op_type == node.set_op.SET_OP_TYPE_UNION


def is_union_all(node: Relation) -> bool:
    return node.set_op.is_all and is_union(node)
