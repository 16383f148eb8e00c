"""Passes hidden columns through one operator, without changing what it does to the others."""

from collections.abc import Sequence

from assay.errors import UnsupportedError
from assay.logical import build, columns, tree
from assay.logical.functions import function_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation


def carry(node: Relation, hidden: Sequence[str], resolver: Resolver) -> None:
    """Change `node` in place. The inputs on its driving path have gained the `hidden` columns."""
    kind, body = tree.kind(node), tree.body(node)
    if not hidden:
        return
    spell_out_stars(node, resolver)
    if kind == "project":
        _project(node, hidden, resolver)
    elif kind == "to_df":
        given = iter(list(body.column_names))
        names = resolver(body.input).names
        body.column_names[:] = [name if name in hidden else next(given) for name in names]
    elif kind in ("drop_na", "fill_na", "replace") and not body.cols:
        body.cols.extend(map(build.quote, columns.visible(resolver(body.input).names)))
    elif kind == "unpivot":
        body.ids.extend(map(build.column, hidden))
    elif kind == "set_op" and not body.by_name:
        for side in (body.left_input, body.right_input):
            if not _ends_with(side, hidden):
                side.CopyFrom(_hidden_last(side, hidden, resolver))


def spell_out_stars(node: Relation, resolver: Resolver) -> None:
    """In `struct(*)` or `hash(*)`, name the visible columns, so that no hidden one is taken in."""
    for expression in list(tree.walk_expressions(node)):
        arguments = expression.unresolved_function.arguments
        if function_name(expression) == "count" or not any(map(_is_wildcard, arguments)):
            continue
        if tree.kind(node) in ("join", "lateral_join"):
            raise UnsupportedError("`*` is not supported in a join's condition.")
        spelt = [
            named
            for argument in arguments
            for named in _spelt(argument, tree.body(node).input, resolver)
        ]
        del arguments[:]
        arguments.extend(spelt)


def _project(node: Relation, hidden: Sequence[str], resolver: Resolver) -> None:
    """A star stays a star, as a join may have given two columns one name."""
    wildcards = [item for item in node.project.expressions if _is_wildcard(item)]
    taken = resolver(build.select(node.project.input, wildcards)).names if wildcards else []
    if any(taken.count(name) > 1 for name in hidden):
        items = [
            named
            for item in node.project.expressions
            for named in _spelt(item, node.project.input, resolver)
        ]
        node.project.CopyFrom(build.select(node.project.input, items).project)
        taken = []
    node.project.expressions.extend(build.column(name) for name in hidden if name not in taken)


def _ends_with(side: Relation, hidden: Sequence[str]) -> bool:
    """As far as the plan shows by itself, since a query may have hundreds of unions."""
    while side.HasField("set_op") and not side.set_op.by_name:
        side = side.set_op.left_input
    return list(side.project.expressions[-len(hidden) :]) == list(map(build.column, hidden))


def _hidden_last(side: Relation, hidden: Sequence[str], resolver: Resolver) -> Relation:
    names = resolver(side).names
    wanted = [*(name for name in names if name not in hidden), *hidden]
    return tree.copy(side) if names == wanted else build.select(side, wanted)


def _spelt(item: Expression, source: Relation, resolver: Resolver) -> list[Expression]:
    if not _is_wildcard(item):
        return [tree.copy(item)]
    qualifier = item.unresolved_star.unparsed_target.removesuffix("*")
    spelt = []
    for name in columns.visible(resolver(build.select(source, [item])).names):
        named = Expression()
        named.unresolved_attribute.unparsed_identifier = qualifier + build.quote(name)
        if item.unresolved_star.HasField("plan_id"):
            named.unresolved_attribute.plan_id = item.unresolved_star.plan_id
        spelt.append(named)
    return spelt


def _is_wildcard(expression: Expression) -> bool:
    return tree.kind(expression) in ("unresolved_star", "unresolved_regex")
