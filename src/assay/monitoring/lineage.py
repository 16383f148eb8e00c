"""Column lineage: which input columns each column of a query is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from assay.logical import driving_path, functions, operators, tree
from assay.logical.event_time import parse_duration
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

Input = tuple[str, str]
"""A scan's key, and one of its columns."""

_A_DAY_ANYWHERE = timedelta(days=2)


@dataclass(frozen=True)
class Lineage:
    name: str
    inputs: frozenset[Input] = frozenset()
    near: Mapping[Input, timedelta] = field(default_factory=dict)
    """The inputs whose value is this column's, give or take so much time."""
    aggregated: bool = False
    certain: bool = True
    """False if it passes an operator that cannot be seen into, so that `inputs` may be too many."""
    labels: frozenset[str | int] = frozenset()
    """The aliases and plan ids by which it can be qualified."""

    @property
    def how(self) -> str:
        if not self.certain:
            return "perhaps from"
        if self.aggregated:
            return "aggregated"
        copied = self.inputs and all(self.near.get(one) == timedelta() for one in self.inputs)
        return "copied" if copied else "computed"


def lineage_of(plan: Relation, resolver: Resolver) -> list[Lineage]:
    """One for each of the plan's columns, in their order."""
    if scan := scan_of(plan):
        inputs = [(scan.key, name) for name in scan.schema.names]
        made = [Lineage(one[1], frozenset([one]), {one: timedelta()}) for one in inputs]
    else:
        below = [lineage_of(child, resolver) for child in tree.inputs(plan)]
        rule = _RULES.get(tree.kind(plan))
        made = below[0] if tree.kind(plan) in operators.SAME_COLUMNS else []
        made = rule(plan, below) if rule else made
        if not made or not all(one.name for one in made):
            made = _named(made, resolver(plan).names, [one for side in below for one in side])
    if not plan.common.HasField("plan_id"):
        return made
    return [replace(one, labels=one.labels | {plan.common.plan_id}) for one in made]


def _named(made: list[Lineage], names: list[str], below: list[Lineage]) -> list[Lineage]:
    if len(made) == len(names):
        return [replace(one, name=name) for one, name in zip(made, names, strict=True)]
    known = {one.name.lower(): one for one in made if one.name}
    unnamed = [one for one in made if not one.name]
    unknown = replace(_mixed(unnamed or below), certain=bool(unnamed))
    return [replace(known.get(name.lower(), unknown), name=name) for name in names]


def _mixed(parts: Sequence[Lineage], name: str = "") -> Lineage:
    return Lineage(
        name,
        frozenset(one for part in parts for one in part.inputs),
        aggregated=any(part.aggregated for part in parts),
        certain=all(part.certain for part in parts),
    )


def _of_item(item: Expression, below: list[Lineage]) -> list[Lineage]:
    kind = tree.kind(item)
    if kind == "alias":
        value = _of_expression(item.alias.expr, below)
        return [replace(value, name=name, labels=frozenset()) for name in item.alias.name]
    if kind == "unresolved_star":
        star = item.unresolved_star
        target = parse_name(star.unparsed_target[:-2]) if star.unparsed_target[:-2] else []
        label = star.plan_id if star.HasField("plan_id") else target and target[-1].lower()
        chosen = [one for one in below if label == [] or label in one.labels]
        return chosen or [_mixed([one for one in below if one.name.lower() == label])]
    return [_of_expression(item, below)]


def _of_expression(expression: Expression, below: list[Lineage]) -> Lineage:
    kind = tree.kind(expression)
    if kind == "unresolved_attribute":
        return _referred(expression, below)
    if kind in ("unresolved_star", "unresolved_regex"):
        return _mixed(below)
    called = functions.function_name(expression)
    children = [c for c in tree.expressions(expression) if (called, tree.kind(c)) != _COUNT_ALL]
    parts = [_of_expression(child, below) for child in children]
    mixed = _mixed(parts)
    if functions.aggregates(expression) or kind == "window":
        return replace(mixed, aggregated=True)
    if kind == "subquery_expression":
        return replace(mixed, certain=False)
    reach = _reach(expression)
    if reach is None:
        return mixed
    return replace(mixed, near={one: own + reach for p in parts for one, own in p.near.items()})


_COUNT_ALL = ("count", "unresolved_star")


def _reach(expression: Expression) -> timedelta | None:
    """How far its value may lie from that of the time that it is computed from."""
    called, arguments = functions.function_name(expression), tree.expressions(expression)
    if tree.kind(expression) in ("alias", "unresolved_extract_value"):
        return timedelta(microseconds=tree.kind(expression) != "alias")
    if (called in ("to_date", "date") and len(arguments) == 1) or (
        called == "date_trunc" and arguments[0].literal.string.lower() in ("minute", "hour", "day")
    ):
        return _A_DAY_ANYWHERE
    return parse_duration(arguments[1].literal.string) if called == "window" else None


def _referred(expression: Expression, below: list[Lineage]) -> Lineage:
    attribute = expression.unresolved_attribute
    parts = parse_name(attribute.unparsed_identifier)
    lowered = [part.lower() for part in parts]
    for start in reversed(range(len(parts))):
        found = [
            one
            for one in below
            if one.name.lower() == lowered[start]
            and (not start or lowered[start - 1] in one.labels)
        ]
        found = [one for one in found if attribute.plan_id in one.labels] or found
        if len(found) == 1 and start == len(parts) - 1:
            return found[0]
        if found:
            # A field of a window is as near to the time as the window is.
            near = {one: reach for one, reach in found[0].near.items() if reach and not found[1:]}
            return replace(_mixed(found, parts[-1]), near=near)
    return Lineage(parts[-1], certain=False)


def _project(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    source = below[0] if below else []
    return [one for item in node.project.expressions for one in _of_item(item, source)]


def _aggregate(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    body = node.aggregate
    keys = [one for key in body.grouping_expressions for one in _of_item(key, below[0])]
    values = [one for item in body.aggregate_expressions for one in _of_item(item, below[0])]
    if body.HasField("pivot"):
        values = [_mixed([*values, _of_expression(body.pivot.col, below[0])])]
    return [*keys, *(replace(one, aggregated=True, near={}) for one in values)]


def _with_columns(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    new = {
        made.name[0].lower(): replace(_of_expression(made.expr, below[0]), name=made.name[0])
        for made in node.with_columns.aliases
    }
    old = {one.name.lower() for one in below[0]}
    kept = [new.get(one.name.lower(), one) for one in below[0]]
    return [*kept, *(one for name, one in new.items() if name not in old)]


def _renamed(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    made = below[0]
    for rename in node.with_columns_renamed.renames:
        old = rename.col_name.lower()
        made = [replace(c, name=rename.new_col_name) if c.name.lower() == old else c for c in made]
    return made


def _to_df(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    return _named(below[0], list(node.to_df.column_names), below[0])


def _drop(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    names = {name.lower() for name in node.drop.column_names}
    gone = [_of_expression(item, below[0]) for item in node.drop.columns]
    return [one for one in below[0] if one.name.lower() not in names and one not in gone]


def _aliased(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    return [replace(c, labels=c.labels | {node.subquery_alias.alias.lower()}) for c in below[0]]


def _refilled(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    named = {name.lower() for name in tree.body(node).cols}
    return [replace(c, near={}) if not named or c.name.lower() in named else c for c in below[0]]


def _join(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    left, right, how = below[0], below[1], driving_path.join_type(node)
    if how in operators.ONE_SIDED:
        return left
    shared = [name.lower() for name in node.join.using_columns]
    keys = []
    for name in shared:
        pair = [one for one in (*left, *right) if one.name.lower() == name]
        one = _mixed(pair, pair[0].name) if how == "full_outer" else pair[-(how == "right_outer")]
        keys.append(replace(one, labels=pair[0].labels | pair[-1].labels))
    return [*keys, *(one for one in (*left, *right) if one.name.lower() not in shared)]


def _set_op(node: Relation, below: list[list[Lineage]]) -> list[Lineage]:
    left, right = below
    if node.set_op.set_op_type == node.set_op.SET_OP_TYPE_EXCEPT:
        return left
    pairs: dict[Any, list[Lineage]] = {}
    for side in (left, right):
        for place, one in enumerate(side):
            pairs.setdefault(one.name.lower() if node.set_op.by_name else place, []).append(one)
    return [
        replace(_mixed(pair, pair[0].name), near={**pair[0].near, **pair[-1].near})
        for pair in pairs.values()
    ]


_RULES: dict[str, Callable[[Relation, list[list[Lineage]]], list[Lineage]]] = {
    "project": _project,
    "aggregate": _aggregate,
    "with_columns": _with_columns,
    "with_columns_renamed": _renamed,
    "to_df": _to_df,
    "drop": _drop,
    "subquery_alias": _aliased,
    "fill_na": _refilled,
    "replace": _refilled,
    "join": _join,
    "set_op": _set_op,
    "with_relations": lambda node, below: below[0],
}
