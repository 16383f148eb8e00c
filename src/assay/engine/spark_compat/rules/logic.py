"""AND and OR. Spark skips the right side where the left decides, and so it can guard it."""

from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.value import Value, holds, when
from assay.logical.functions import EQUALITIES

RULES = Family()

_LARGEST_GUARD = 400  # in nodes. It is repeated, and a long chain must not double at each link


@RULES.rule("and or")
def connect(call: Call) -> Value:
    left, right = call.args
    is_repeatable = left.nodes <= _LARGEST_GUARD and not left.volatile
    if right.can_fail and is_repeatable and not _may_be_a_key(right):
        decided = holds("<=>", left, call.name == "or")
        right = when(holds("not", decided), right)
    return holds(call.name, left, right)


def _may_be_a_key(condition: Value) -> bool:
    """A join needs its equalities bare, or it compares every pair of rows."""
    function = condition.expr.unresolved_function
    if function.function_name == "and":
        return True
    return function.function_name in EQUALITIES and not any(
        side.HasField("literal") or side.cast.expr.HasField("literal")
        for side in function.arguments
    )
