"""Splits an aggregate in two: partial results for each group and landing, and their merger.

A change then needs the rows of the landings that it touches, and not all of a large group's.
Removals need nothing special, as a landing's partial results are rebuilt.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql.types import DataType, DecimalType, DoubleType

from assay.logical import build, columns, functions, tree
from assay.logical.build import alias, call, column
from assay.logical.keys import can_name_a_group
from assay.logical.refresh_keys import key_expressions
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation

_MERGED_BY = {
    "count": "sum",
    "count_if": "sum",
    "sum": "sum",
    "min": "min",
    "max": "max",
    "bool_and": "bool_and",
    "bool_or": "bool_or",
}
# The quotient then has 12 digits more than the mean keeps, so rounding twice changes nothing.
_MEAN_DIGITS = 18
_MOST_DIGITS = 38


@dataclass(frozen=True)
class TwoPhaseAggregate:
    keys: list[Expression]
    parts: list[Expression]
    merged: list[Expression]
    """The aggregate's own columns, keys first, from the partial results."""

    @property
    def names(self) -> list[str]:
        return [item.alias.name[0] for item in (*self.keys, *self.parts)]

    def partial(self, traced: Relation) -> Relation:
        return build.aggregate(traced, [*self.keys, columns.INPUT], self.parts)

    def merge(self, partials: Relation) -> Relation:
        count = len(self.keys)
        return build.aggregate(partials, self.merged[:count], self.merged[count:])


def split(aggregate: Relation, resolver: Resolver) -> TwoPhaseAggregate | None:
    """None if one of its functions cannot be merged."""
    source = aggregate.aggregate.input
    written = key_expressions(aggregate)
    if any(map(functions.generates, written)) or _takes_in_every_column(aggregate):
        return None
    parts: list[Expression] = []

    def part(value: Expression) -> Expression:
        parts.append(alias(value, f"__part_{len(parts)}"))
        return column(parts[-1].alias.name[0])

    def merger(value: Expression) -> Expression | None:
        name = functions.function_name(value)
        if value.unresolved_function.is_distinct or name not in (*_MERGED_BY, "avg", "mean"):
            return None
        data_type = resolver(build.aggregate(source, [], [value]))[0].dataType
        if not can_name_a_group(data_type):  # nor is it known to come back from a file unchanged
            return None
        if name in _MERGED_BY:
            return build.cast(_total(value, data_type, part), data_type)
        number = _summable(value.unresolved_function.arguments[0], data_type)
        if number is None:
            return None
        total, rows = (call("sum", part(call(f, number))) for f in ("sum", "count"))
        if isinstance(data_type, DecimalType):
            total = build.cast(total, DecimalType(data_type.precision + 6, data_type.scale - 4))
        return build.cast(call("try_divide", total, rows), data_type)

    names = resolver(aggregate).names
    values = [
        tree.rewrite_expressions(v.alias.expr if v.HasField("alias") else v, merger)
        for v in aggregate.aggregate.aggregate_expressions
    ]
    own = [column(one.alias.name[0]) for one in parts]
    if not all(_is_merged(value, own) for value in values):
        return None
    numbered = [f"key_{index}" for index in range(len(written))]
    merged = list(map(alias, [*map(column, numbered), *values], names))
    return TwoPhaseAggregate(list(map(alias, written, numbered)), parts, merged)


def _total(
    value: Expression, data_type: DataType, part: Callable[[Expression], Expression]
) -> Expression:
    """`part` makes a partial result of an aggregate, and gives its column."""
    name, zero = functions.function_name(value), build.long(0)
    total = call(_MERGED_BY[name], part(value))
    if name == "sum" and _may_overflow(data_type):
        # A partial sum that has overflowed is NULL, as is one of no values.
        any_value = call(">", call("count", *value.unresolved_function.arguments), zero)
        overflowed = part(build.all_of([any_value, call("isnull", value)]))
        return call("when", call("not", call("bool_or", overflowed)), total)
    return call("coalesce", total, zero) if "count" in name else total


def _takes_in_every_column(aggregate: Relation) -> bool:
    """The rows of a partial result have hidden columns too. `count(*)` looks at none."""
    return any(
        tree.kind(argument) in ("unresolved_star", "unresolved_regex")
        and (functions.function_name(part) != "count" or argument != build.star())
        for part in tree.walk_expressions(aggregate)
        for argument in tree.expressions(part)
    )


def _may_overflow(total: DataType) -> bool:
    """A sum has ten digits more than its values, unless no decimal has so many."""
    return isinstance(total, DecimalType) and total.precision == _MOST_DIGITS


def _summable(number: Expression, mean: DataType) -> Expression | None:
    if isinstance(mean, DecimalType):
        return number if mean.precision <= _MEAN_DIGITS else None
    return build.cast(number, mean) if isinstance(mean, DoubleType) else None


def _is_merged(value: Expression, parts: list[Expression]) -> bool:
    """Whether all that it aggregates, and all that it names, are partial results."""
    arguments = value.unresolved_function.arguments
    if len(arguments) == 1 and arguments[0] in parts:
        return True
    if tree.kind(value) in ("unresolved_attribute", "unresolved_star") or functions.is_aggregate(
        value
    ):
        return False
    return all(_is_merged(child, parts) for child in tree.expressions(value))
