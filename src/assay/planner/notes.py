"""What a user should know about a table before it is updated."""

from assay.logical import tree
from assay.pipeline.compiled import CompiledTable, FlowKind
from assay.project.names import Namespace


def notes_on(table: CompiledTable, namespace: Namespace) -> tuple[str, ...]:
    """For a table that is not being rebuilt."""
    if not any(flow.shape.kind is FlowKind.APPEND and flow.edited for flow in table.flows):
        return ()
    name = namespace.shorten(table.name)
    note = "Its code has changed, and the rows that it already has were not processed again. "
    if table.expectations:
        note += f"To check its quarantined rows again: assay retry {name}. "
    return (f"{note}To rebuild it: assay run --full-refresh {name}",)


def corrects_windows(table: CompiledTable) -> bool:
    """Whether Lakeflow would write each window once, where Assay writes and then corrects it."""
    return any(
        flow.streaming
        and {"aggregate", "with_watermark"} <= set(map(tree.kind, tree.walk(flow.plan)))
        for flow in table.flows
    )
