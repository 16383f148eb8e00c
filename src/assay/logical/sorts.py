"""Sorts that a later step relies on.

Spark promises no order there, but keeps it, and users count on that: a sort before
`dropDuplicates`, `first` or `collect_list` decides the result. A union of batches counts as a sort
by its sides, so that `new.union(old).dropDuplicates(keys)` keeps the new rows. A window counts as
one among the rows of a partition.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import count

from assay.errors import UnsupportedError
from assay.logical import build, columns, driving_path, functions, operators, tree
from assay.logical.carry import carry
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver, resolves
from assay.logical.scans import is_streaming
from assay.logical.tree import Expression, Relation

BY_ORDER = frozenset(
    """
    any_value array_agg collect_list first first_value lag last last_value lead listagg nth_value
    ntile row_number string_agg
    """.split()  # noqa: SIM905
)
_SORT_KEY = columns.PREFIX + "sort_key_"
_SIDE, _PLACE = _SORT_KEY + "side", _SORT_KEY + "place"


def follows_sort(node: Relation) -> bool:
    """Whether the engine is sure to hand the node its rows in the order of a sort."""
    path = _down_to_sort(node)
    return bool(path) and all(tree.kind(step) in operators.KEEPS_ORDER for step in path)


def relies_on_sort(node: Relation) -> bool:
    """Whether the node's result depends on the order of its input, and some sort came before."""
    if not any(functions.function_name(p) in BY_ORDER for p in tree.walk_expressions(node)):
        return False
    return any(
        one.HasField("sort") for rows in tree.inputs(node) for one in driving_path.walk(rows)
    )


def picks_by_order(plan: Relation) -> bool:
    """Whether two runs may give other rows, as the engine meets its input in another order."""
    return any(
        tree.kind(node) in operators.BY_POSITION | operators.UNKNOWN
        or any(functions.function_name(part) in BY_ORDER for part in tree.walk_expressions(node))
        for node in tree.walk(plan)
    )


def keeps_first_by_sort(node: Relation) -> bool:
    """Whether it is a `dropDuplicates` in which a sort, and not arrival, says which row stays."""
    return bool(node.deduplicate.column_names) and bool(_down_to_sort(node))


def keeps_first_by_aggregate(node: Relation) -> bool:
    """As after `orderBy(sum(x))`. Only the engine can find such a key, so it must drop the rows."""
    if not node.deduplicate.column_names:
        return False
    last = next(one for one in driving_path.walk(node.deduplicate.input) if _ends_the_search(one))
    return last.HasField("sort") and functions.aggregates(last)


def carry_sort_keys(node: Relation, resolver: Resolver) -> dict[str, Expression.SortOrder]:
    """Give the node's input, in place, a column for each key of the sort that it is in order of."""
    path, keys = _down_to_sort(node), _keys(node)
    if not _unites_batches(path[-1]):
        return _carry_keys(path, _order_of(path[-1], keys), resolver)
    names = [_SIDE, _PLACE] if _has_sorted_side(path[-1], keys) else [_SIDE]
    _number_sides(node.deduplicate.input, keys, names, count(), resolver)
    return {name: build.ordered(build.column(name)) for name in names}


def _carry_keys(
    path: list[Relation], keys: Sequence[Expression.SortOrder], resolver: Resolver
) -> dict[str, Expression.SortOrder]:
    order = {f"{_SORT_KEY}{index}": key for index, key in enumerate(keys)}
    values = {name: tree.copy(key.child) for name, key in order.items()}
    by_columns = {name: _by_column(name, key) for name, key in order.items()}
    # A sort may name a column that has been left out below it.
    while not resolves(
        build.with_columns(rows := driving_path.below(path[-1])[0], values), resolver
    ):
        if not _keeps_order(rows):
            raise UnsupportedError(
                "dropDuplicates follows a sort by a value that the rows no longer have.",
                hint="Select that value as a column, and sort by the column.",
            )
        path.append(rows)
    rows.CopyFrom(build.with_columns(rows, values))
    for step in reversed(path):
        carry(step, list(order), resolver)
    return by_columns


def _number_sides(
    rows: Relation, keys: Set[str], names: list[str], numbers: Iterator[int], resolver: Resolver
) -> None:
    path = _from(rows, keys)
    if path and _unites_batches(path[-1]):
        for side in driving_path.below(path[-1]):
            _number_sides(side, keys, names, numbers, resolver)
        for step in reversed(path):
            carry(step, names, resolver)
        return
    order = _carry_keys(path, _order_of(path[-1], keys), resolver) if path else {}
    place = build.over(build.call("dense_rank"), [], list(order.values())) if order else None
    values = build.literal(next(numbers)), place or build.literal(0)
    numbered = build.with_columns(rows, dict(zip(names, values, strict=False)))
    rows.CopyFrom(build.drop(numbered, order))


def _has_sorted_side(union: Relation, keys: Set[str]) -> bool:
    ends = [path[-1] for side in driving_path.below(union) if (path := _from(side, keys))]
    return any(not _unites_batches(end) or _has_sorted_side(end, keys) for end in ends)


def _keys(node: Relation) -> set[str]:
    return set(map(str.lower, node.deduplicate.column_names))


def _down_to_sort(node: Relation) -> list[Relation]:
    return _from(driving_path.below(node)[0], _keys(node))


def _from(node: Relation, keys: Set[str]) -> list[Relation]:
    """This node and those below that keep their input's order, if the last sorts or unites."""
    path = [node]
    while not (_ends_the_search(node) or _order_of(node, keys)):
        path.append(node := driving_path.below(node)[0])
    return path if (_keeps_order(node) and _order_of(node, keys)) or _unites_batches(node) else []


def _order_of(node: Relation, keys: Set[str]) -> Sequence[Expression.SortOrder]:
    """The order that the node puts rows in which agree in these columns."""
    if node.HasField("sort") or not keys:
        return list(node.sort.order)
    windows = [part.window for part in tree.walk_expressions(node) if part.window.order_spec]
    if not windows or tree.kind(node) not in operators.PROJECTS:
        return []
    names = (key.unresolved_attribute.unparsed_identifier for key in windows[-1].partition_spec)
    is_within = all(name and parse_name(name)[-1].lower() in keys for name in names)
    return list(windows[-1].order_spec) if is_within else []


def _unites_batches(node: Relation) -> bool:
    return len(driving_path.below(node)) == 2 and not is_streaming(node)


def _ends_the_search(node: Relation) -> bool:
    return node.HasField("sort") or not _keeps_order(node)


def _keeps_order(node: Relation) -> bool:
    return len(driving_path.below(node)) == 1 and not node.HasField("deduplicate")


def _by_column(name: str, key: Expression.SortOrder) -> Expression.SortOrder:
    made = Expression.SortOrder(direction=key.direction, null_ordering=key.null_ordering)
    made.child.CopyFrom(build.column(name))
    return made
