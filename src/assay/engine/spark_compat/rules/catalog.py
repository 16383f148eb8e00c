"""Every rule, by the function or the kind of relation that it answers for."""

from collections.abc import Callable, Sequence

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Mode, Rule
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.rules import (
    aggregates,
    arithmetic,
    binaries,
    bitwise,
    casts,
    ciphers,
    collections,
    comparison,
    conditionals,
    date_arithmetic,
    dates,
    doubles,
    encodings,
    formats,
    json,
    keys,
    like,
    logic,
    misc,
    missing_values,
    regex,
    rounding,
    set_operations,
    substrings,
    text,
    time_text,
    urls,
)
from assay.engine.spark_compat.rules.nested import (
    array_order,
    array_search,
    arrays,
    csv,
    generators,
    higher_order,
    maps,
    result_types,
    structs,
    variants,
    vectors,
    xml,
)
from assay.engine.spark_compat.rules.times import assembly, fields, time_windows, times_of_day
from assay.engine.spark_compat.scope import Scope
from assay.engine.spark_compat.signatures import overloads
from assay.engine.spark_compat.value import Value, sail_cast
from assay.logical import tree
from assay.logical.aggregates import AGGREGATES
from assay.logical.tree import Expression, Relation

_FAMILIES = (
    aggregates,
    arithmetic,
    array_order,
    array_search,
    arrays,
    assembly,
    binaries,
    bitwise,
    casts,
    ciphers,
    collections,
    comparison,
    conditionals,
    csv,
    dates,
    doubles,
    encodings,
    fields,
    formats,
    generators,
    higher_order,
    json,
    like,
    logic,
    maps,
    misc,
    regex,
    rounding,
    result_types,
    structs,
    substrings,
    text,
    time_text,
    time_windows,
    times_of_day,
    urls,
    variants,
    vectors,
    xml,
)
FUNCTION_RULES: dict[str, Rule] = {
    name: rule for family in _FAMILIES for name, rule in family.RULES.items()
}
RELATION_RULES: dict[str, Callable[[Relation, list[Scope], Mode, Probes], Scope | None]] = {
    "deduplicate": keys.deduplicate,
    "drop_na": missing_values.drop,
    "fill_na": missing_values.fill,
    "replace": missing_values.substitute,
    "set_op": set_operations.widen_sides,
}

# These name their own columns, and some give several.
_GENERATORS = frozenset(
    {"explode", "explode_outer", "inline", "inline_outer", "json_tuple", "stack"}
    | {"posexplode", "posexplode_outer", "variant_explode", "variant_explode_outer"}
)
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
    if name in _GENERATORS:
        return generators.by_position(given)
    return text.mask_arguments(given) if name == "mask" else given


def is_computed(expr: Expression) -> bool:
    """Whether this gives one column, which is named after the expression."""
    function = expr.unresolved_function.function_name.lower()
    return tree.kind(expr) in _COMPUTED and function not in _GENERATORS
