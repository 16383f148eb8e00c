"""Functions that are registered by name. Each call becomes the call of an unnamed function.

Sail is never told the names. It would put them before its own functions, even in what a rule
writes, and the rules would not know their types.
"""

from pyspark.sql.connect import proto

from assay.logical import tree
from assay.logical.built_in import BUILT_IN
from assay.logical.tree import Expression, Relation


class RegisteredFunctions:
    def __init__(self) -> None:
        self._by_name: dict[str, proto.CommonInlineUserDefinedFunction] = {}

    def add(self, function: proto.CommonInlineUserDefinedFunction) -> None:
        """As in Spark, a built-in function keeps its name, and `session.name` means the user's."""
        name = function.function_name.lower()
        qualified = [f"session.{name}", f"system.session.{name}"]
        for written in qualified if name in BUILT_IN else [name, *qualified]:
            self._by_name[written] = function

    def inlined(self, plan: Relation) -> Relation:
        if not self._by_name:
            return plan
        made = tree.copy(plan)
        for node in tree.walk(made):
            for part in reversed(list(tree.walk_expressions(node))):  # arguments first
                self._inline(part)
        return made

    def _inline(self, part: Expression) -> None:
        name = part.unresolved_function.function_name or part.call_function.function_name
        if (function := self._by_name.get(name.replace("`", "").lower())) is None:
            return
        written = tree.copy(part)
        call = part.common_inline_user_defined_function
        call.CopyFrom(function)
        call.is_distinct = written.unresolved_function.is_distinct
        for argument in tree.body(written).arguments:
            call.arguments.add().CopyFrom(argument)
