"""Rewrites the expressions of one relation, each as its place requires."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from assay.engine.spark_compat.expressions import Expressions
from assay.engine.spark_compat.names import column_name
from assay.engine.spark_compat.operands import Beforehand
from assay.engine.spark_compat.rules.keys import fenced_for_bytes, sort_keys, with_plain_keys
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.slow_path import computed_once
from assay.engine.spark_compat.value import Value
from assay.logical import build, operators, tree
from assay.logical.tree import Expression, Relation


def rewrite_clauses(node: Relation, rules: Expressions) -> tuple[Relation, list[Value]]:
    """Changes the node. Gives the relation to use for it, and any columns that it lists."""
    beforehand = Beforehand(is_aggregate=node.HasField("aggregate"))
    if tree.kind(node) in operators.COMPUTES:
        rules = replace(rules, beforehand=beforehand)
    values = _rewrite(node, rules, beforehand)
    made = beforehand.around(node)
    return _from_results(made, values, rules) if beforehand.is_aggregate else made, values


def _rewrite(node: Relation, rules: Expressions, beforehand: Beforehand) -> list[Value]:
    match tree.kind(node):
        case "project":
            return _project(node, rules)
        case "aggregate":
            return _aggregate(node, rules, beforehand)
        case "with_columns":
            values = [rules.rewrite(slot) for slot in map(tree.copy, tree.expressions(node))]
            for alias, value in zip(node.with_columns.aliases, values, strict=True):
                alias.expr.CopyFrom(computed_once(value))
            return list(map(_aliased, values, node.with_columns.aliases))
        case "sort":
            _sort(node, rules, beforehand)
            return []
    for slot in tree.expressions(node):
        slot.CopyFrom(rules.rewrite(tree.copy(slot)).expr)
    return []


def _sort(node: Relation, rules: Expressions, beforehand: Beforehand) -> None:
    given = node.sort.order
    keys = [it for order in given for it in sort_keys(order, rules.rewrite(tree.copy(order.child)))]
    del given[:]
    for order, key in keys:
        order.child.CopyFrom(beforehand.key_for(normalized(key)).expr)
        given.append(order)


def _project(node: Relation, rules: Expressions) -> list[Value]:
    values = [rules.rewrite(tree.copy(it)) for it in node.project.expressions]
    _refill(node.project.expressions, map(computed_once, values))
    return values


def _aggregate(node: Relation, rules: Expressions, beforehand: Beforehand) -> list[Value]:
    """Its keys are columns."""
    values = [rules.rewrite(tree.copy(it)) for it in tree.expressions(node)]
    count = len(node.aggregate.grouping_expressions)
    keys = [key for it in values[:count] for key in rules.scope.named(column_name(it.expr))]
    rows = with_plain_keys(rules.scope.relation, keys, joins=rules.scope.joins)
    if rows is not rules.scope.relation:
        node.aggregate.input.CopyFrom(rows)
    results = beforehand.results or {"__assay_rows": build.count()}
    _refill(node.aggregate.aggregate_expressions, map(build.alias, results.values(), results))
    return values


def _from_results(aggregate: Relation, values: list[Value], rules: Expressions) -> Relation:
    count = len(aggregate.aggregate.grouping_expressions)
    keys = [column_name(it.expr) for it in values[:count]]
    aggregate = fenced_for_bytes(aggregate, [it for key in keys for it in rules.scope.named(key)])
    if not count:  # Sail moves a filter that is always false below it, and so gives a row of none
        aggregate = build.limit(aggregate, 1)
    return build.select(aggregate, [*keys, *map(computed_once, values[count:])])


def _refill(repeated: Any, exprs: Iterable[Expression]) -> None:
    del repeated[:]
    for expr in exprs:
        repeated.add().CopyFrom(expr)


def _aliased(value: Value, alias: Expression.Alias) -> Value:
    made = Expression()
    made.alias.CopyFrom(alias)
    return Value(made, lambda: value.type)
