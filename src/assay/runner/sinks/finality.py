"""Decides when a flow's rows are final enough for a sink, which can never take one back."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.errors import CodeError, UnsupportedError, located
from assay.logical import driving_path, functions, sorts, tree
from assay.logical.scans import is_streaming
from assay.logical.tree import Relation
from assay.pipeline.compiled import CompiledFlow, CompiledTable, FlowKind
from assay.planner.compiler import Compiler

_FINAL = ("inner", "cross", "left_semi")


@dataclass(frozen=True)
class Windows:
    """The flow whose time windows a sink gets as they close. It may be the sink's own."""

    table: str
    flow: str


def check_sink(table: CompiledTable, compiler: Compiler) -> None:
    for flow in table.flows:
        with located(flow.flow.place):
            if flow.flow.cdc or not flow.streaming:
                raise CodeError("A sink takes append flows that read a stream, and no others.")
            windows_of(table, flow, compiler)


def windows_of(table: CompiledTable, flow: CompiledFlow, compiler: Compiler) -> Windows | None:
    """None where each row is final as soon as it is there."""
    upstream = list(_streamed_from(flow, compiler))
    changing = [(one, own) for one, own in [(table, flow), *upstream] if _changes_its_rows(own)]
    if not changing:
        return None
    owner, windowed = changing[0]
    reads_it = [scan.name for scan in flow.shape.driving] == [owner.name] and len(owner.flows) == 1
    near = windowed is flow or (reads_it and flow.shape.kind is FlowKind.APPEND)
    if len(changing) > 1 or not near or not _closes_windows(windowed):
        raise UnsupportedError(
            "This flow's rows come from an aggregate, a window function, a sort or an outer join "
            "of streams, and may still change. A sink cannot take a row back.",
            hint="Group by a time window with a watermark, in the flow or in the table it reads.",
        )
    return Windows(owner.name, windowed.name)


def _streamed_from(
    flow: CompiledFlow, compiler: Compiler
) -> Iterator[tuple[CompiledTable, CompiledFlow]]:
    for scan in flow.inputs:
        if scan.streaming and scan.kind == "table" and scan.name in compiler.pipeline.datasets:
            table = compiler.compile(scan.name)
            for own in table.flows:
                yield table, own
                yield from _streamed_from(own, compiler)


def _changes_its_rows(flow: CompiledFlow) -> bool:
    return any(is_streaming(node) and _is_provisional(node) for node in tree.walk(flow.plan))


def _is_provisional(node: Relation) -> bool:
    if tree.kind(node) == "join":
        both = is_streaming(node.join.left) and is_streaming(node.join.right)
        return both and driving_path.join_type(node) not in _FINAL
    ranks = functions.sees_other_rows(node) or sorts.keeps_first_by_sort(node)
    return ranks or tree.kind(node) == "aggregate" or functions.aggregates(node)


def _closes_windows(flow: CompiledFlow) -> bool:
    aggregate, *others = driving_path.ends(flow.plan)
    if others or flow.shape.kind is not FlowKind.INCREMENTAL or not flow.watermarked:
        return False
    written = aggregate.aggregate.grouping_expressions
    keys = [key.alias.expr if key.HasField("alias") else key for key in written]
    return "window" in map(functions.function_name, keys)
