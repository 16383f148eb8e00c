"""Keeps a long chain of `withColumn` narrow.

Sail lists every column at every step, so a chain that adds a column a step takes quadratic time.
Columns that no later step names travel to the end of the chain in a few structs.
"""

from collections.abc import Callable, Sequence

from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.analysis.nodes import INPUT, Node
from assay.engine.spark_compat.long.fences import fence
from assay.logical import build
from assay.logical.tree import Expression

_IN_A_STRUCT = 24
_MANY_STEPS = 64

_Aliases = dict[str, Expression.Alias]


def packed(top: Node, names_of: Callable[[Node], Sequence[str]]) -> None:
    """Changes the plan."""
    pending, seen = [top], {top}
    for node in pending:
        chain: list[Node] = []
        while (step := chain[-1].inputs[0] if chain else node) and _added(step) is not None:
            chain.append(step)
        if len(chain) >= _MANY_STEPS and (made := _packed_chain(chain[::-1], names_of)):
            node.body, node.inputs = made.body, made.inputs
        below = [it for it in (chain[-1] if chain else node).inputs if it not in seen]
        seen.update(below)
        pending += below


def _added(step: Node) -> list[Expression.Alias] | None:
    """The columns that a step sets. None if it may leave out any that it does not name."""
    if step.kind in ("drop", "filter", "with_columns"):
        return list(step.body.with_columns.aliases)
    star, *others = step.body.project.expressions or [Expression()]
    if not star.HasField("unresolved_star") or any(not it.alias.name for it in others):
        return None
    return [it.alias for it in others]


def _packed_chain(steps: list[Node], names_of: Callable[[Node], Sequence[str]]) -> Node | None:
    if len({name for step in steps for it in _added(step) or () for name in it.name}) < _MANY_STEPS:
        return None
    (node,) = steps[0].inputs
    new, finished = _new_columns(steps, set(names_of(node)))
    structs: list[str] = []
    waiting: list[str] = []
    for at, step in enumerate(steps):
        node, waiting = Node(step.body, [node]), waiting + finished.get(at, [])
        if len(waiting) >= _IN_A_STRUCT or (waiting and step is steps[-1]):
            structs.append(struct := f"__assay_pack{at}")
            node, waiting = _put_away(node, waiting, struct, new), []
    # Not a `select`, for each of whose columns Sail goes through the whole plan.
    unpacked = build.above("with_columns", INPUT)
    unpacked.with_columns.aliases.extend(new.values())
    # Without a fence, Sail takes each struct apart again right where it is made.
    return Node(unpacked, [Node(fence(INPUT), [node])]).drop(structs) if new else None


def _new_columns(steps: list[Node], old: set[str]) -> tuple[_Aliases, dict[int, list[str]]]:
    """Those that the chain adds, in their order, and by the last step that names them."""
    new: _Aliases = {}
    last_use: dict[str, int] = {}
    for at, step in enumerate(steps):
        last_use.update(dict.fromkeys(shapes.names_in(step.body), at))
        for alias in _added(step) or ():
            for name in (it for it in alias.name if it not in old):
                new[name], last_use[name] = Expression.Alias(name=[name]), at
                if alias.metadata:
                    new[name].metadata = alias.metadata
        for name in step.body.drop.column_names:
            old.discard(name)
            new.pop(name, None)
    finished: dict[int, list[str]] = {}
    for name in new:
        finished.setdefault(last_use[name], []).append(name)
    return new, finished


def _put_away(node: Node, names: list[str], struct: str, new: _Aliases) -> Node:
    fields = {f"c{at}": name for at, name in enumerate(names)}
    for field, name in fields.items():
        new[name].expr.CopyFrom(build.field(build.column(struct), field))
    value = build.struct((field, build.column(name)) for field, name in fields.items())
    return node.with_columns({struct: value}).drop(names)
