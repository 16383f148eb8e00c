"""Computes a deeply nested expression in steps, each of which names a column of the one before.

Sail works out the type of each operand again at each level, and for some functions twice. It also
writes some operands out twice, so a random value or a user's function gets a step to itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.analysis.nodes import Node
from assay.logical import build, operators, tree
from assay.logical.functions import (
    DRAWN,
    ROW_ID,
    conjuncts,
    function_name,
    is_aggregate,
)
from assay.logical.tree import Expression

_LEVELS_OF_A_STEP = 6
_DEEP = 12
_CUT = operators.COMPUTES | {"filter"}
_RANDOM = DRAWN - {ROW_ID}
_OPAQUE = ("lambda_function", "window")
_NAME_THEIR_ARGUMENTS = ("arrays_zip", "struct")
_CONDITIONAL = frozenset("and case coalesce decode if iff ifnull nanvl nvl nvl2 or when".split())  # noqa: SIM905
# Outside ANSI mode, these may be computed for rows that a condition keeps from them.
_NEVER_FAIL = (_CONDITIONAL - {"decode"}) | frozenset(
    """
    + - * / % = == != <> < <= > >= <=> ! not in between isnull isnotnull abs greatest least nullif
    round concat concat_ws contains startswith endswith length lower upper initcap trim ltrim rtrim
    lpad rpad substr substring translate replace like rlike regexp_replace
    """.split()  # noqa: SIM905
)


class _Part(NamedTuple):
    levels: int
    layer: int
    """The steps that must come before it."""
    varies: bool
    may_fail: bool


@dataclass
class _Cutter:
    ansi: bool
    numbers: Iterator[int]
    is_deep: bool
    layers: list[dict[str, Expression]] = field(default_factory=list)

    def cut(self, value: Expression, *, stays: bool = True, guarded: bool = False) -> _Part:
        """Changes `value`. It is `guarded` if it is computed only for some rows."""
        kind, name = tree.kind(value), function_name(value)
        operands = tree.expressions(value)
        if kind in _OPAQUE or not (operands or _varies(value)):
            return _Part(0, 0, kind == "unresolved_attribute", may_fail=kind in _OPAQUE)
        named, chooses = name in _NAME_THEIR_ARGUMENTS or kind == "alias", name in _CONDITIONAL
        parts = [
            self.cut(it, stays=named, guarded=guarded or (chooses and at > 0))
            for at, it in enumerate(operands)
        ]
        levels, layers, varying, failing = zip(_Part(0, 0, False, False), *parts, strict=True)
        is_safe = name in _RANDOM or (not self.ansi and (kind == "cast" or name in _NEVER_FAIL))
        made = _Part(max(levels) + 1, max(layers), any(varying), any(failing) or not is_safe)
        is_high = self.is_deep and made.levels >= _LEVELS_OF_A_STEP and made.varies
        is_wanted = _varies(value) or (is_high and (name or kind == "cast"))
        if stays or not is_wanted or (guarded and made.may_fail):
            return made
        if made.layer == len(self.layers):
            self.layers.append({})
        self.layers[made.layer][column := f"__assay_part{next(self.numbers)}"] = tree.copy(value)
        value.CopyFrom(build.column(column))
        return _Part(0, made.layer + 1, varies=True, may_fail=False)


def cut_expressions(top: Node, *, ansi: bool) -> None:
    """Changes the plan."""
    numbers = count()
    for node in list(top.walk()):
        if node.kind not in _CUT or not node.inputs:
            continue
        if node.kind == "filter":
            _keep_near_join(node, ansi=ansi)
        found = list(map(_surveyed, tree.expressions(node.body)))
        is_deep = any(deep for deep, _ in found)
        # A function in a filter stays where it is, as it may give a join's key.
        if not is_deep and (node.kind == "filter" or not any(varies for _, varies in found)):
            continue
        body, cutter, (below,) = tree.copy(node.body), _Cutter(ansi, numbers, is_deep), node.inputs
        for value in tree.expressions(body):
            cutter.cut(value)
        for columns in cutter.layers:
            below = below.with_columns(columns)
        made = Node(body, [below]).drop([name for layer in cutter.layers for name in layer])
        node.body, node.inputs = made.body, made.inputs


def _keep_near_join(node: Node, *, ansi: bool) -> None:
    """Gives a deep filter's simple conditions a filter of their own, below the steps to come.

    A comma join that cannot take its keys from the filter above it makes every pair of rows.
    """
    condition = node.body.filter.condition
    if not _surveyed(condition)[0] or not any(it.kind == "join" for it in node.walk()):
        return
    simple: list[Expression] = []
    others: list[Expression] = []
    for part in conjuncts(condition):
        (simple if _can_go_first(part, ansi=ansi) else others).append(part)
    if simple:
        rest = node.inputs[0].where(simple).where(others or [build.literal(True)])
        node.body, node.inputs = rest.body, rest.inputs


def _can_go_first(condition: Expression, *, ansi: bool) -> bool:
    """An equality of columns may be a key, which is computed for every row in any case."""
    is_deep, varies = _surveyed(condition)
    if is_deep:
        return False
    if shapes.is_key(condition):
        return True
    return not varies and not _Cutter(ansi, count(), is_deep=False).cut(condition).may_fail


def _surveyed(value: Expression) -> tuple[bool, bool]:
    """Whether it is deep, and whether a part of it varies from call to call."""
    level, varies, depth = tree.expressions(value), False, 1
    while level and depth < _DEEP:
        varies = varies or any(map(_varies, level))
        level, depth = [part for it in level for part in tree.expressions(it)], depth + 1
    return bool(level), varies


def _varies(value: Expression) -> bool:
    if value.HasField("common_inline_user_defined_function"):
        return not is_aggregate(value)
    return function_name(value) in _RANDOM
