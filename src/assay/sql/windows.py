"""Window specifications and sort orders."""

from collections.abc import Callable
from typing import Any

from pyspark.sql.types import TimestampType
from sqlglot import exp

from assay.logical import build, tree
from assay.logical.tree import Expression
from assay.sql import shapes
from assay.sql.scope import Context

NEIGHBOURS = {"lag": "last", "lead": "first"}
Lower = Callable[[exp.Expr], Expression]
_Frame = Expression.Window.WindowFrame
_DAY = 86_400_000_000
_SIGNED = ("integer", "long", "double", "day_time_interval", "year_month_interval")


def sort_order(key: exp.Expr, value: Expression) -> Expression.SortOrder:
    descending, nulls_first = bool(key.args.get("desc")), key.args.get("nulls_first", True)
    return build.ordered(value, descending=descending, nulls_first=nulls_first)


def lower(node: exp.Expr, value: Lower, context: Context) -> Expression:
    clauses = _clauses(node, context, ())
    partition = [value(key) for key in clauses.get("partition_by", ())]
    keys = clauses["order"].expressions if "order" in clauses else []
    order = [sort_order(key, value(key.this)) for key in keys]

    def over(part: Expression) -> Expression | None:
        if shapes.function(part) not in shapes.AGGREGATES and part is not function:
            return None
        made = build.over(part, partition, order)
        if "spec" in clauses:
            _set_frame(made.window.frame_spec, clauses["spec"], value, context)
            _count_in_microseconds(made.window, node, context)
        return made

    function = value(node.this)
    if node.this.args.get("ignore_nulls") and shapes.function(function) in NEIGHBOURS:
        return _nearest_value(build.over(function, partition, order), node, context)
    # These two may have put something around the aggregate, which alone takes the window.
    wrapped = isinstance(node.this, exp.Filter | exp.WithinGroup)
    return tree.substitute(function, over) if wrapped else over(function) or function


def _nearest_value(window: Expression, node: exp.Expr, context: Context) -> Expression:
    """`lag` or `lead` with IGNORE NULLS, as the last value before the row or the first after."""
    function, frame = window.window.window_function, window.window.frame_spec
    value, *rest = map(tree.copy, function.unresolved_function.arguments)
    if rest[:1] not in ([], [build.literal(1)]):
        raise context.refusal("IGNORE NULLS with an offset other than 1", node)
    backward = shapes.function(function) == "lag"
    function.CopyFrom(build.call(NEIGHBOURS[shapes.function(function)], value, build.literal(True)))
    frame.frame_type = _Frame.FRAME_TYPE_ROW
    near, far = (frame.upper, frame.lower) if backward else (frame.lower, frame.upper)
    near.value.CopyFrom(build.literal(-1 if backward else 1))
    far.unbounded = True
    return build.call("coalesce", window, rest[1]) if rest[1:] else window


def _clauses(node: exp.Expr, context: Context, seen: tuple[str, ...]) -> dict[str, Any]:
    context.only(node, "this alias over partition_by order spec")
    own = {key: clause for key, clause in node.args.items() if clause}
    if not (name := node.alias.lower()):
        return own
    if name not in context.windows or name in seen:
        raise context.wrong(f"Window `{name}` is not defined.", node)
    return _clauses(context.windows[name], context, (*seen, name)) | own


def _set_frame(frame: _Frame, spec: exp.Expr, value: Lower, context: Context) -> None:
    context.only(spec, "kind start start_side end end_side")
    kind = spec.args["kind"].upper()
    if kind not in ("ROWS", "RANGE"):
        raise context.refusal(f"A {kind} frame", spec)
    frame.frame_type = _Frame.FRAME_TYPE_ROW if kind == "ROWS" else _Frame.FRAME_TYPE_RANGE
    for edge, key, far in ((frame.lower, "start", "PRECEDING"), (frame.upper, "end", "FOLLOWING")):
        bound, side = spec.args.get(key), (spec.args.get(f"{key}_side") or "").upper()
        if isinstance(bound, exp.Expr) and side:
            edge.value.CopyFrom(_distance(value(bound), backward=side == "PRECEDING"))
        elif bound is None or bound == "CURRENT ROW":
            edge.current_row = True
        elif side == far:
            edge.unbounded = True
        else:
            raise context.wrong(
                f"The {key} of this window frame is not valid.", spec.parent or spec
            )


def _count_in_microseconds(window: Expression.Window, node: exp.Expr, context: Context) -> None:
    """Sail takes no interval as a frame's edge from a plan, so edges and key become numbers."""
    edges = [edge.value.literal for edge in (window.frame_spec.lower, window.frame_spec.upper)]
    if any(edge.HasField("year_month_interval") for edge in edges):
        raise context.refusal("A window frame in months or years", node, "Give it in days.")
    edges = [edge for edge in edges if edge.HasField("day_time_interval")]
    for edge in edges:
        edge.long = edge.day_time_interval
    for order in window.order_spec if edges else ():
        moment = build.cast(order.child, TimestampType())
        if any(edge.long % _DAY for edge in edges):
            order.child.CopyFrom(build.call("unix_micros", moment))
        else:  # whole days follow the wall clock, which summer time moves
            start = build.cast(build.literal("1970-01-01"), TimestampType())
            order.child.CopyFrom(
                build.call("timestampdiff", build.literal("MICROSECOND"), start, moment)
            )


def _distance(amount: Expression, *, backward: bool) -> Expression:
    """A frame's edge as a signed literal, as PySpark sends it."""
    made = tree.copy(amount.cast.expr if amount.cast.expr.HasField("literal") else amount)
    kind = made.literal.WhichOneof("literal_type")
    if not backward:
        return made
    made.common.origin.python_origin.fragment = "SQL PRECEDING"  # for the column's name
    if kind in _SIGNED:
        setattr(made.literal, kind, -getattr(made.literal, kind))
    elif kind == "decimal":
        made.literal.decimal.value = f"-{made.literal.decimal.value}"
    else:
        return build.call("negative", made)
    return made
