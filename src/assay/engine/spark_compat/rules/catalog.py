"""Every Spark rule, by the function or the operator that it applies to."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pkgutil import walk_packages

from assay.engine.spark_compat import rules
from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Mode, Rule
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.rules import (
    date_arithmetic,
    keys,
    missing_values,
    set_operations,
    text,
)
from assay.engine.spark_compat.rules.nested import generators, structs
from assay.engine.spark_compat.signatures import overloads
from assay.engine.spark_compat.type_scope import TypeScope
from assay.engine.spark_compat.value import Value, sail_cast
from assay.logical import tree
from assay.logical.aggregates import AGGREGATES
from assay.logical.functions import GENERATORS
from assay.logical.tree import Expression, Relation

FUNCTION_RULES: dict[str, Rule] = {
    name: rule
    for module in walk_packages(rules.__path__, f"{rules.__name__}.")
    for name, rule in getattr(import_module(module.name), "RULES", {}).items()
}
"""Each file under `rules` adds the rules in its `RULES`."""
RELATION_RULES: dict[str, Callable[[Relation, list[TypeScope], Mode, Probes], TypeScope | None]] = {
    "deduplicate": keys.deduplicate,
    "drop_na": missing_values.drop,
    "fill_na": missing_values.fill,
    "replace": missing_values.substitute,
    "set_op": set_operations.widen_sides,
}

_COMPUTED = frozenset(
    {"call_function", "cast", "common_inline_user_defined_function", "unresolved_extract_value"}
    | {"unresolved_function", "update_fields", "window"}
)


def apply(call: Call) -> Value:
    call, result = overloads.matched(call)
    if call.name in AGGREGATES and call.window is None:
        call = call.having(*map(call.operand, call.args))
    if date_arithmetic.is_temporal(call):
        return date_arithmetic.operate(call)
    if rule := FUNCTION_RULES.get(call.name):
        try:
            return rule(call)
        except (ValueError, IndexError) as error:  # from unpacking too few or too many arguments
            raise call.mismatch() from error
    made = call.native(result)
    return sail_cast(made, result) if result is not None and t.is_integral(result) else made


def arguments(name: str, given: Sequence[Expression]) -> Sequence[Expression]:
    """A call's arguments, with what they say by their spelling alone made explicit."""
    if name in ("struct", "arrays_zip"):
        return structs.with_field_names(name, given)
    if name in GENERATORS:
        return generators.by_position(given)
    return text.mask_arguments(given) if name == "mask" else given


def is_computed(expr: Expression) -> bool:
    """Whether this gives one column, which is named after the expression."""
    function = expr.unresolved_function.function_name.lower()
    return tree.kind(expr) in _COMPUTED and function not in GENERATORS
