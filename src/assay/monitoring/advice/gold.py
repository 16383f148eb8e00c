"""Gold should be built on silver's clean rows."""

from collections.abc import Iterator, Mapping

from assay.logical import functions, tree
from assay.monitoring.advice.steps import Finding
from assay.pipeline.compiled import CompiledTable
from assay.project.names import Namespace

_TRIMS = {"btrim", "ltrim", "rtrim", "trim"}
_ELSEWHERE = "Do it once, in silver, so that all reports agree."


def on_gold(
    table: CompiledTable, tables: Mapping[str, CompiledTable], namespace: Namespace
) -> Iterator[Finding]:
    read = {scan.name for flow in table.flows for scan in flow.inputs if scan.kind == "table"}
    if raw := sorted(name for name in read & tables.keys() if tables[name].layer == "bronze"):
        text = f"It reads `{namespace.shorten(raw[0])}`, whose rows no silver table has checked."
        yield Finding("gold-reads-bronze", text)
    if cleaning := next(_cleaning(table), None):
        yield cleaning


def _cleaning(table: CompiledTable) -> Iterator[Finding]:
    """Filters, `distinct` and `coalesce` are how marts are made, and do not count."""
    for node in (node for flow in table.flows for node in tree.walk(flow.plan)):
        if tree.kind(node) == "drop_na":
            text = f"It drops rows with NULLs. {_ELSEWHERE}"
            yield Finding("gold-cleans", text, tree.place_of(node))
        for part in tree.expressions(node):
            for call in tree.walk_expressions(part):
                arguments = call.unresolved_function.arguments
                if functions.function_name(call) in _TRIMS and all(
                    tree.kind(one) == "unresolved_attribute" for one in arguments
                ):
                    place = tree.place_of(call) or tree.place_of(node)
                    yield Finding("gold-cleans", f"It trims text. {_ELSEWHERE}", place)
