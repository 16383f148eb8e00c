"""Silver should hold checked rows, one for each thing or event."""

from collections.abc import Iterator, Mapping

from assay.logical import functions, tree
from assay.monitoring.advice.steps import Finding, aggregate_of, steps_of
from assay.pipeline.compiled import CompiledTable


def on_silver(table: CompiledTable, tables: Mapping[str, CompiledTable]) -> Iterator[Finding]:
    if (node := aggregate_of(table)) is not None:
        text = "It aggregates, so later tables cannot see single rows. That belongs in gold."
        yield Finding("silver-aggregates", text, tree.place_of(node))
    elif table.flows and not _is_checked(table) and not _follows_checked(table, tables):
        text = "Nothing stops bad or duplicate rows. Add an expectation or a key."
        yield Finding("silver-unchecked", text)


def _is_checked(table: CompiledTable) -> bool:
    ranks = any(map(functions.sees_other_rows, steps_of(table)))
    keyed = any(True for _ in steps_of(table, "deduplicate", "aggregate"))
    return bool(table.expectations or table.dataset.unique or table.cdc or keyed or ranks)


def _follows_checked(table: CompiledTable, tables: Mapping[str, CompiledTable]) -> bool:
    """It reads only quarantines, or tables past bronze, which get advice of their own."""
    scans = [scan for flow in table.flows for scan in flow.inputs]
    return all(
        scan.kind == "quarantine" or (scan.name in tables and _is_past_bronze(tables[scan.name]))
        for scan in scans
    )


def _is_past_bronze(table: CompiledTable) -> bool:
    return table.layer in ("silver", "gold") or (table.layer is None and _is_checked(table))
