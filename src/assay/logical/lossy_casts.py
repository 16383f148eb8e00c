"""Finds the casts and date parses that may silently turn a value into NULL."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pyspark.sql.types import StringType

from assay.logical import build, columns, driving_path, functions, operators, tree
from assay.logical.build import call, literal
from assay.logical.names import parse_name
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

_PARSERS = frozenset(
    """
    bigint boolean date decimal double float int smallint timestamp tinyint to_date to_number
    to_timestamp to_timestamp_ltz to_timestamp_ntz to_unix_timestamp try_to_date try_to_number
    try_to_timestamp unix_timestamp
    """.split()  # noqa: SIM905
)
# Below these the user tests a cast's result, and so knows that it may be NULL.
_TESTS = frozenset({"isnull", "isnotnull", "nvl2"})
# A cast to one of these gives NULL only for NULL.
_WHOLE = ("array", "map", "string", "struct")
# Each step costs a query, and each cast repeats the conditions before it.
_MOST_STEPS = 32
_MOST_GUARDS = 32

_Guards = tuple[Expression, ...]
"""The conditions under which a cast is run."""


@dataclass(frozen=True)
class LossyCast:
    column: str
    lost: Expression
    """The value as text where it is lost, and else NULL."""
    within: Expression | None
    """The rest of its column's expression. That may make up for the loss, as `coalesce` does."""
    reaches_output: bool
    """Its column is in the query's output as it is, so a lost value shows there as NULL."""


def lossy_casts(plan: Relation) -> Iterator[tuple[Relation, list[LossyCast]]]:
    """For each step of the query that has such casts, the rows that go into it, and the casts."""
    yield from islice(_below(plan, frozenset(), direct=True), _MOST_STEPS)


def _below(
    node: Relation, changed: frozenset[str], *, direct: bool
) -> Iterator[tuple[Relation, list[LossyCast]]]:
    """`changed` are the columns that some step above computes again."""
    items = list(_items(node))
    folds = tree.kind(node) == "aggregate" or functions.aggregates(node)
    makes = not folds and tree.kind(node) != "filter"
    whole = {id(item) for _, item in items if makes and _is_row_wise(item)}
    casts = [
        LossyCast(
            name if name and not name.startswith("__") else _first_column(part),
            _lost(part, guards),
            item if item is not part and id(item) in whole else None,
            direct and not folds and bool(name) and name.lower() not in changed,
        )
        for name, item in items
        for part, guards in _casts_in(item, ())
        if _first_column(part) and all(map(_is_row_wise, (part, *guards)))
    ]
    if casts and all(scan_of(end) for end in driving_path.ends(tree.body(node).input)):
        yield tree.body(node).input, casts
    made = {name.lower() for name, item in items if not item.HasField("unresolved_attribute")}
    keeps = tree.kind(node) in operators.KEEPS_NULLS and not folds
    for child in driving_path.below(node) or (tree.inputs(node) if folds else []):
        yield from _below(child, changed | made, direct=direct and keeps)


def _items(node: Relation) -> Iterator[tuple[str, Expression]]:
    if node.HasField("filter"):
        yield "", node.filter.condition
    for made in node.with_columns.aliases:
        yield made.name[0], made.expr
    aggregate = node.aggregate
    for item in (
        *node.project.expressions,
        *aggregate.grouping_expressions,
        *aggregate.aggregate_expressions,
    ):
        if item.HasField("alias"):
            yield item.alias.name[0], item.alias.expr
        else:
            yield _first_column(item) if item.HasField("cast") else "", item


def _casts_in(expression: Expression, guards: _Guards) -> Iterator[tuple[Expression, _Guards]]:
    name = functions.function_name(expression)
    if len(guards) > _MOST_GUARDS:
        return
    if name in _TESTS or tree.kind(expression) in ("lambda_function", "window"):
        return
    below = [
        found for child, own in _branches(expression) for found in _casts_in(child, (*guards, *own))
    ]
    yield from below
    parses = name in _PARSERS and expression.unresolved_function.arguments
    casts = expression.HasField("cast") and expression.cast.type.WhichOneof("kind") not in _WHOLE
    if (parses or casts) and not below:
        yield expression, guards


def _branches(expression: Expression) -> Iterator[tuple[Expression, _Guards]]:
    name, parts = functions.function_name(expression), tree.expressions(expression)
    if name in ("when", "if", "iff"):
        missed: _Guards = ()
        for condition, value in zip(parts[::2], parts[1::2], strict=False):
            yield value, (*missed, condition)
            missed += (call("not", build.is_true(condition)),)
        if len(parts) % 2:
            yield parts[-1], missed
    elif name in ("and", "or"):
        yield parts[0], ()
        yield parts[1], (parts[0] if name == "and" else call("not", build.is_true(parts[0])),)
    else:
        yield from ((part, ()) for part in parts)


def _is_row_wise(expression: Expression) -> bool:
    return not (
        functions.aggregates(expression)
        or functions.generates(expression)
        or functions.has_subquery(expression)
        or functions.sees_other_rows(expression)
    )


def _lost(cast: Expression, guards: _Guards) -> Expression:
    text = build.cast(tree.expressions(cast)[0], StringType())
    lost = call("when", call("isnull", cast), call("nullif", call("trim", text), literal("")))
    for guard in reversed(guards):
        lost = call("when", guard, lost)
    return lost


def _first_column(expression: Expression) -> str:
    names = (
        part.unresolved_attribute.unparsed_identifier for part in tree.walk_expressions(expression)
    )
    own = (parse_name(name)[-1] for name in names if name)
    return next((name for name in own if not name.startswith(columns.PREFIX)), "")
