"""The select list, and how other clauses refer to it by alias or by position."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from assay.logical import build, tree
from assay.logical.built_in import BUILT_IN
from assay.logical.functions import DRAWN, GENERATORS
from assay.logical.tree import Expression
from assay.sql import shapes, stars
from assay.sql.dialect import nodes
from assay.sql.expressions import NO_PARENTHESES, Lowering
from assay.sql.extra_columns import widened
from assay.sql.scope import Parts, Scope, field_of, parts_of

_MOST_COPIED = 32


@dataclass(frozen=True)
class Selected:
    value: Expression
    aliases: Parts = ()  # a generator may have several

    @cached_property
    def name(self) -> str:
        """Empty if the engine makes the name up."""
        if not self.aliases and shapes.function(self.value) in shapes.TIME_WINDOWS:
            return shapes.function(self.value)
        names = self.aliases or parts_of(self.value)[-1:]
        return names[0] if len(names) == 1 else ""

    @property
    def is_star(self) -> bool:
        return tree.kind(self.value) == "unresolved_star"

    def expression(self) -> Expression:
        return build.alias(self.value, *self.aliases) if self.aliases else self.value


def lower_list(select: exp.Expr, scope: Scope) -> tuple[list[Selected], Scope]:
    """The outputs, with small earlier ones put in for their aliases, and the scope they are in."""
    staged: dict[int, str] = {}
    while True:
        outputs, source = [], []
        for index, item in enumerate(select.expressions):
            found = _lower_item(item, staged.get(index), scope)
            outputs += found
            source += [index] * len(found)
        groups = bool(select.args.get("group") or select.args.get("having"))
        groups = groups or any(shapes.has_aggregate(output.value) for output in outputs)
        earlier: dict[str, Selected] = {}
        for index, output in enumerate(outputs):
            named = _named_in(output.value, earlier)
            outputs[index] = _keeping_name(output, inline(output.value, named, scope.has))
            if output.aliases and (groups or _is_cheap_to_copy(outputs[index].value)):
                earlier.setdefault(output.name.lower(), outputs[index])
            if _copied_volatile(outputs[index], outputs[index + 1 :], scope):
                # A copy of a random value or a generator would differ, so it is computed first.
                name = staged[source[index]] = scope.context.temporary()
                scope = widened(scope, outputs[index].value, (name,), hidden=True)
                break
        else:
            return outputs, scope


def _named_in(value: Expression, outputs: dict[str, Selected]) -> list[Selected]:
    paths = map(parts_of, tree.walk_expressions(value) if outputs else ())
    return [outputs[path[0].lower()] for path in paths if path and path[0].lower() in outputs]


def _is_cheap_to_copy(value: Expression) -> bool:
    """Any other keeps its alias, and the engine computes it once. A user's function may vary."""
    names = list(map(shapes.function, tree.walk_expressions(value)))
    return len(names) <= _MOST_COPIED and all(
        name in BUILT_IN or not name.isidentifier() for name in names
    )


def _lower_item(item: exp.Expr, staged: str | None, scope: Scope) -> list[Selected]:
    if staged:
        return [Selected(build.column(staged), (item.alias,))]
    found = [_output(value) for value in Lowering(scope).many([item])]
    name = _given_name(item)
    return [Selected(found[0].value, (name,))] if name and name != found[0].name else found


def _output(value: Expression) -> Selected:
    return (
        Selected(value.alias.expr, tuple(value.alias.name)) if value.alias.name else Selected(value)
    )


def path_name(item: exp.Expr) -> str:
    """Databricks names the column of a JSON path after its last key."""
    path = item.this if isinstance(item, nodes.Cast) else item
    return str(path.args["name"]) if isinstance(path, nodes.JsonPath) else ""


def _given_name(item: exp.Expr) -> str:
    """The name of a column or a JSON path, which lowering may have hidden."""
    parts: Parts = item.args["parts"] if isinstance(item, nodes.Name) else (path_name(item),)
    return "" if parts[0].lower() in NO_PARENTHESES else parts[-1]


def _keeping_name(output: Selected, value: Expression) -> Selected:
    if value == output.value:
        return output
    return Selected(value, output.aliases or parts_of(output.value)[-1:])


def _copied_volatile(output: Selected, later: list[Selected], scope: Scope) -> bool:
    return (
        len(output.aliases) == 1
        and shapes.calls(output.value, DRAWN | GENERATORS)
        and any(inline(other.value, [output], scope.has) != other.value for other in later)
    )


def expanded(outputs: list[Selected], scope: Scope) -> list[Selected]:
    made = []
    for output in outputs:
        if output.is_star:
            made += [_output(c.expression()) for c in stars.columns_of(output.value, scope)]
        else:
            made.append(output)
    return made


def inline(
    value: Expression, outputs: list[Selected], shadowed: Callable[[str], bool]
) -> Expression:
    """Replace aliases by what they stand for, apart from the names that are `shadowed`."""
    if not any(output.aliases for output in outputs):
        return value
    return tree.substitute(value, lambda part: aliased(part, outputs, shadowed))


def aliased(
    part: Expression, outputs: list[Selected], shadowed: Callable[[str], bool]
) -> Expression | None:
    parts = parts_of(part)
    for output in outputs if parts else ():
        if output.aliases and output.name.lower() == parts[0].lower():
            return None if shadowed(parts[0]) else field_of(output.value, parts[1:])
    return None


def by_alias(node: exp.Expr, outputs: list[Selected]) -> Expression | None:
    parts = node.args["parts"] if isinstance(node, nodes.Name) else ()
    return aliased(build.column(*parts), outputs, lambda _: False) if len(parts) == 1 else None


def position(node: exp.Expr) -> int | None:
    """The number in `GROUP BY 1` or `ORDER BY 1`."""
    literal = node.args["value"].literal if isinstance(node, nodes.Constant) else None
    return literal.integer if literal is not None and literal.HasField("integer") else None


def at_position(node: exp.Expr, outputs: list[Selected], scope: Scope) -> Expression | None:
    if (number := position(node)) is None:
        return None
    listed = expanded(outputs, scope)
    if not 1 <= number <= len(listed):
        raise scope.context.wrong(f"The select list has no position {number}.", node)
    return listed[number - 1].value
