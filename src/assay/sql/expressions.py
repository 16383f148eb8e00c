"""Lowers expressions to the nodes that PySpark's Column would have made."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql.types import StringType, VariantType
from sqlglot import exp

from assay.logical import build, filtered_aggregates, tree
from assay.logical.names import parse_name
from assay.logical.special_times import special_cast
from assay.logical.tree import Expression
from assay.sql import modifiers, shapes, stars, subqueries, windows
from assay.sql.dialect import nodes
from assay.sql.scope import Parts, Scope, field_of, folded

_BINARY: dict[type, str] = {
    exp.And: "and",
    exp.Or: "or",
    exp.EQ: "==",
    exp.NullSafeEQ: "<=>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
NO_PARENTHESES = ("current_date", "current_timestamp", "current_user", "session_user")
# Databricks' other names for Spark's functions.
_SYNONYMS = {"iff": "if", "getdate": "current_timestamp", "charindex": "locate"}


@dataclass(frozen=True)
class Lowering:
    scope: Scope
    variables: Parts = ()  # of the lambdas around the expression

    def __call__(self, node: exp.Expr) -> Expression:
        context = self.scope.context
        if terms := _long_chain(node):
            return build.balanced(_BINARY.get(type(node), "concat"), [self(term) for term in terms])
        if function := _BINARY.get(type(node)):
            context.only(node, "this expression")
            return build.call(function, self(node.this), self(node.expression))
        if rule := _RULES.get(type(node)):
            return rule(self, node)
        raise context.refusal(f"{node.key.upper()} in an expression", node)

    def many(self, items: list[exp.Expr]) -> list[Expression]:
        """Expressions of a list, in which a star may become several."""
        return [
            value
            for node in items
            for value in (
                stars.lower(node, self.scope) if isinstance(node, nodes.Star) else [self(node)]
            )
        ]

    def name(self, node: nodes.Name) -> Expression:
        parts: Parts = node.args["parts"]
        first = parts[0].lower()
        if first in self.variables:
            return field_of(build.variable(first), parts[1:])
        if len(parts) == 1 and first in NO_PARENTHESES and not self.scope.has(first):
            return build.call(first)
        return self.scope.context.placed(self.scope.column(parts), node)

    def call(self, node: nodes.Call) -> Expression:
        function = _SYNONYMS.get(node.args["function"], node.args["function"])
        arguments, distinct = node.expressions, bool(node.args.get("distinct"))
        if function == "identifier":
            return self(nodes.Name(parts=parse_name(self.text(arguments[0]))))
        if function == "count" and _is_bare_star(arguments):
            values = [c.value for c in self.scope.columns()] if distinct else [build.literal(1)]
        else:
            values = self.many(arguments)
        made = build.call(function, *values)
        made.unresolved_function.is_distinct = distinct
        if spelling := node.meta.get("spelling"):  # it shows in the column's name
            made.common.origin.python_origin.fragment = spelling
        in_window = function in windows.NEIGHBOURS and isinstance(node.parent, exp.Window)
        if node.args.get("ignore_nulls") and not in_window and not modifiers.ignore_nulls(made):
            raise self.scope.context.wrong(f"`{function}` does not take IGNORE NULLS.", node)
        return self.scope.context.placed(made, node) if arguments else made

    def text(self, node: exp.Expr) -> str:
        """The value of a constant that configures something, such as a path or an option."""
        found = _constant_text(self(node))
        if found is None:
            hint = "Write a plain string, number or boolean. Use ${key} for a setting."
            raise self.scope.context.refusal("A computed value in this place", node, hint)
        return found

    def function_of(self, node: nodes.Lambda) -> Expression:
        names = folded(node.args["names"])
        inner = replace(self, variables=self.variables + names)
        return build.lambda_of(names, inner(node.this))

    def cast(self, node: nodes.Cast) -> Expression:
        value, to = self(node.this), node.args["data_type"]
        made = special_cast(value.literal.string, to) or build.cast(value, to)
        if node.args.get("lenient"):
            made.cast.eval_mode = Expression.Cast.EVAL_MODE_TRY
        return made

    def alias(self, node: exp.Alias | exp.Aliases) -> Expression:
        names = [name.name for name in node.expressions] or [node.alias]
        return build.alias(self(node.this), *names)

    def named(self, node: nodes.Named) -> Expression:
        made = Expression()
        made.named_argument_expression.key = node.args["key"]
        made.named_argument_expression.value.CopyFrom(self(node.this))
        return made

    def json_path(self, node: nodes.JsonPath) -> Expression:
        value, path = self(node.this), build.literal(node.args["path"])
        if self._is_variant(value):
            return build.call("variant_get", value, path)
        # get_json_object heeds case. Where it finds nothing, the keys are respelt as in the path.
        respelt = value
        for key in node.args["any_case"]:
            if re.fullmatch(r"[\w -]+", key):
                pattern, spelling = build.literal(rf'(?i)"{key}"\s*:'), build.literal(f'"{key}":')
                respelt = build.call("regexp_replace", respelt, pattern, spelling)
        tries = [build.call("get_json_object", text, path) for text in (value, respelt)]
        return tries[0] if respelt is value else build.call("coalesce", *tries)

    def _is_variant(self, value: Expression) -> bool:
        if shapes.function(value) in ("parse_json", "try_parse_json", "variant_get"):
            return True
        return not self.variables and isinstance(self.scope.type_of(value), VariantType)

    def parameter(self, node: nodes.Parameter) -> Expression:
        key, context = node.args["key"], self.scope.context
        if key not in context.parameters:
            written = f"`:{key}`" if isinstance(key, str) else f"number {key + 1}"
            raise context.wrong(f"Parameter {written} has no value.", node)
        return context.parameters[key]

    def nested(self, node: nodes.Nested) -> Expression:
        context = self.scope.context
        if self.scope.relation is None:
            raise context.wrong("A subquery is not allowed here.", node)
        values = [self(value) for value in node.expressions]
        return subqueries.lower(node, values, replace(context, outer=self.scope))

    def filtered(self, node: exp.Filter) -> Expression:
        value = self(node.this)
        if shapes.function(value) not in shapes.AGGREGATES:
            raise self.scope.context.refusal("FILTER on this function", node)
        return filtered_aggregates.only_where(value, self(node.expression.this))

    def within_group(self, node: exp.WithinGroup) -> Expression:
        value = self(node.this)
        order = [windows.sort_order(key, self(key.this)) for key in node.expression.expressions]
        if made := modifiers.within_group(value, order):
            return made
        raise self.scope.context.refusal(f"This use of {shapes.function(value)} WITHIN GROUP", node)


def _is_bare_star(arguments: list[exp.Expr]) -> bool:
    return [type(node) for node in arguments] == [nodes.Star] and not any(
        arguments[0].args.values()
    )


def _long_chain(node: exp.Expr) -> list[exp.Expr]:
    """The terms of a chain of AND, OR or `||` that is too long to nest one in the other."""
    kind, terms = type(node), []
    while type(node) is kind:
        if isinstance(node, exp.And | exp.Or):
            node, last = node.this, node.expression
        elif node.args.get("function") == "concat" and len(node.expressions) == 2:
            node, last = node.expressions
        else:
            break
        terms.append(last)
    return [node, *reversed(terms)] if len(terms) > 16 else []


def _constant_text(value: Expression) -> str | None:
    if shapes.function(value) == "concat":
        pieces = [_constant_text(part) for part in value.unresolved_function.arguments]
        return None if None in pieces else "".join(map(str, pieces))
    if value.cast.type.WhichOneof("kind") == StringType.typeName():
        return _constant_text(value.cast.expr)
    kind = value.literal.WhichOneof("literal_type")
    if kind in ("string", "integer", "long", "double"):
        return str(getattr(value.literal, kind))
    if kind == "boolean":
        return str(value.literal.boolean).lower()
    return value.literal.decimal.value or None


def _not_equal(lower: Lowering, node: exp.NEQ) -> Expression:
    return build.call("not", build.call("==", lower(node.this), lower(node.expression)))


def _misplaced_star(lower: Lowering, node: nodes.Star) -> Expression:
    raise lower.scope.context.wrong("`*` cannot stand for one value here.", node)


_RULES: dict[type, Callable[[Lowering, Any], Expression]] = {
    nodes.Constant: lambda _, node: tree.copy(node.args["value"]),
    nodes.Name: Lowering.name,
    nodes.Call: Lowering.call,
    nodes.Cast: Lowering.cast,
    nodes.Lambda: Lowering.function_of,
    nodes.Named: Lowering.named,
    nodes.Item: lambda lower, node: build.item(lower(node.this), lower(node.args["key"])),
    nodes.JsonPath: Lowering.json_path,
    nodes.Parameter: Lowering.parameter,
    nodes.Nested: Lowering.nested,
    nodes.Star: _misplaced_star,
    exp.Paren: lambda lower, node: lower(node.this),
    exp.Boolean: lambda _, node: build.literal(node.this),
    exp.Tuple: lambda lower, node: build.call("struct", *lower.many(node.expressions)),
    exp.NEQ: _not_equal,
    exp.Any: lambda lower, node: build.any_of(lower.many(node.this.expressions)),
    exp.All: lambda lower, node: build.all_of(lower.many(node.this.expressions)),
    exp.Alias: Lowering.alias,
    exp.Aliases: Lowering.alias,
    exp.Filter: Lowering.filtered,
    exp.WithinGroup: Lowering.within_group,
    exp.Window: lambda lower, node: windows.lower(node, lower, lower.scope.context),
}
