"""Questions about expressions, and changes to them. None recurses, as they may be deep."""

from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b

from pyspark.sql.types import DataType, StructType
from pyspark.util import PythonEvalType

from assay.engine.spark_compat.operands import fingerprint
from assay.logical import build, tree
from assay.logical.aggregates import AGGREGATES
from assay.logical.names import parts_of
from assay.logical.tree import Expression, Relation

GROUPING = ("grouping", "grouping_id", "grouping__id")
GENERATORS = frozenset(
    {"explode", "explode_outer", "inline", "inline_outer", "json_tuple", "stack"}
    | {"posexplode", "posexplode_outer", "variant_explode", "variant_explode_outer"}
)
ROW_ID = "monotonically_increasing_id"
RANDOM = frozenset({"rand", "randn", "random", "randstr", "shuffle", "uniform", "uuid", ROW_ID})
_PYTHON_AGGREGATES = frozenset(
    number for name, number in vars(PythonEvalType).items() if "GROUPED_AGG" in name
)


def function(value: Expression) -> str:
    name = value.unresolved_function.function_name or value.call_function.function_name
    return str(name.lower())


def unaliased(value: Expression) -> Expression:
    while value.HasField("alias"):
        value = value.alias.expr
    return value


def name_in(value: Expression) -> str:
    """The name of a resolved column. Empty for any other expression."""
    written = value.unresolved_attribute.unparsed_identifier
    return parts_of(written)[0] if written else ""


def is_aggregate(value: Expression) -> bool:
    kind = value.common_inline_user_defined_function.python_udf.eval_type
    return function(value) in AGGREGATES or kind in _PYTHON_AGGREGATES


def operands(value: Expression) -> list[Expression]:
    """A window's own function is no aggregate of the query, so its arguments stand in for it."""
    below = tree.expressions(value)
    return [*tree.expressions(below[0]), *below[1:]] if value.HasField("window") else below


def walk(holder: Expression | Relation) -> Iterator[Expression]:
    pending = [holder] if isinstance(holder, Expression) else tree.expressions(holder)[::-1]
    while pending:
        yield (part := pending.pop())
        pending += reversed(operands(part))


def names_in(holder: Expression | Relation) -> set[str]:
    return {name for part in walk(holder) if (name := name_in(part))}


def has(holder: Expression | Relation, kind: str) -> bool:
    return any(tree.kind(part) == kind for part in walk(holder))


def is_random(holder: Expression | Relation) -> bool:
    def varies(part: Expression) -> bool:
        call = part.common_inline_user_defined_function
        return function(part) in RANDOM or (call.HasField("python_udf") and not call.deterministic)

    return any(map(varies, walk(holder)))


def substitute(holder: tree.Node, rule: Callable[[Expression], Expression | None]) -> tree.Node:
    """Applies `rule` from the top down, to a copy. What it returns is not looked into."""
    made = tree.copy(holder)
    pending = [made] if isinstance(made, Expression) else tree.expressions(made)[::-1]
    while pending:
        if (replacement := rule(part := pending.pop())) is None:
            pending += reversed(operands(part))
        elif replacement is not part:
            part.CopyFrom(tree.copy(replacement))
    return made


def with_values(holder: tree.Node, values: Mapping[str, Expression]) -> tree.Node:
    """With these expressions in place of the columns that they are listed under."""
    return substitute(holder, lambda part: values.get(name_in(part)))


def is_drawn(condition: Expression) -> bool:
    """Whether it can differ from row to row by more than their columns."""
    calls_python = has(condition, "common_inline_user_defined_function")
    return is_random(condition) or (calls_python and not names_in(condition))


def conjuncts(condition: Expression) -> list[Expression]:
    found, pending = [], [condition]
    while pending:
        if function(part := pending.pop()) == "and":
            pending += reversed(part.unresolved_function.arguments)
        else:
            found.append(part)
    return found


def transform(array: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """The variable is named after the array, so that one inside another differs from it."""
    name = f"__assay_{blake2b(fingerprint(array), digest_size=4).hexdigest()}"
    each = Expression()
    variable = each.lambda_function.arguments.add(name_parts=[name])
    each.lambda_function.function.CopyFrom(
        change(Expression(unresolved_named_lambda_variable=variable))
    )
    return build.call("transform", array, each)


def with_fields(
    struct: Expression,
    source: StructType,
    to: StructType,
    change: Callable[[Expression, DataType, DataType], Expression],
) -> Expression:
    """The struct with the fields of `to`, which pair up by name. One that it lacks is NULL."""
    own = {it.name.lower(): it for it in source}
    arguments: list[Expression] = []
    for field in to:
        member = build.null(field.dataType)
        if found := own.get(field.name.lower()):
            member = change(build.field(struct, found.name), found.dataType, field.dataType)
        arguments += build.literal(field.name), member
    return build.call("when", is_not_null(struct), build.call("named_struct", *arguments))


def is_not_null(value: Expression) -> Expression:
    return build.call("isnotnull", value)
