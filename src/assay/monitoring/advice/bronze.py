"""Bronze should keep the input as it came, and say when and from where."""

import re
from collections.abc import Iterator

from assay.connectors.registry import CONNECTORS, connector_for
from assay.logical import columns, functions, tree
from assay.logical.clock import names_in
from assay.logical.lossy_casts import lossy_casts
from assay.monitoring.advice.steps import Finding, aggregate_of, steps_of
from assay.pipeline.compiled import CompiledTable

WHEN = re.compile("ingest|load(ed)?_?(at|ts|time|date|dt)|arriv|landed|processed|modif", re.I)
WHERE = re.compile("(?<![a-z])(source|file|topic)|(source|input)file|^_origin|^_metadata", re.I)
CLOCKS = {"current_timestamp", "now", "getdate", "current_date", "curdate", "localtimestamp"}
_REPLAY = "Do it in silver, where a mistake can be fixed by a replay."


def on_bronze(table: CompiledTable) -> Iterator[Finding]:
    if (node := next(steps_of(table, "filter", "drop_na", "deduplicate"), None)) is not None:
        yield Finding("bronze-filters", f"It leaves rows out. {_REPLAY}", tree.place_of(node))
    elif drop := next(
        (expectation for expectation in table.dataset.expectations if expectation.action == "drop"),
        None,
    ):
        yield Finding("bronze-filters", f"`{drop.name}` drops rows. {_REPLAY}", drop.place)
    if (node := aggregate_of(table)) is not None:
        text = "It aggregates, so no table keeps the input. Land the rows, and aggregate in gold."
        yield Finding("bronze-aggregates", text, tree.place_of(node))
    yield from _casts(table)
    if node is None and table.flows and not table.needs and (lacking := _provenance(table)):
        yield Finding("bronze-provenance", f"No column says {lacking}.")


def _casts(table: CompiledTable) -> Iterator[Finding]:
    """A typed column beside the text that it came from loses nothing."""
    for flow in table.flows:
        for _, casts in lossy_casts(flow.plan):
            for cast in casts:
                read = names_in(cast.lost)
                kept = {one.name.lower() for one in table.schema if one.name != cast.column}
                if read and not read & kept and not any(n.startswith(columns.PREFIX) for n in read):
                    places = map(tree.place_of, tree.walk_expressions(cast.lost))
                    text = (
                        f"Its cast of `{cast.column}` loses any value that does not fit. {_REPLAY}"
                    )
                    yield Finding("bronze-casts", text, next(filter(None, places), None))
                    return


def _provenance(table: CompiledTable) -> str:
    names = table.schema.names
    calls = {
        functions.function_name(part)
        for node in steps_of(table)
        for part in tree.walk_expressions(node)
    }
    read = [name for flow in table.flows for scan in flow.inputs for name in scan.schema.names]
    formats = (one.request.format for flow in table.flows for one in flow.reads.values())
    used = [each for each in map(connector_for, formats) if not each.reads_tables]
    if not used:
        return ""  # the table that it copies should say
    timed = any(each.time_column and each.time_column in names for each in used)
    when = calls & CLOCKS or any(map(WHEN.search, names)) or timed
    where = any(name.startswith(columns.PREFIX) for name in read) or any(map(WHERE.search, names))
    origin = min(used, key=CONNECTORS.index).origin_column
    wanted = {"when": "current_timestamp()"} if not when else {}
    wanted |= {"from where": origin} if not where else {}
    return (
        f"{' or '.join(wanted)} a row came. Add {' and '.join(wanted.values())}" if wanted else ""
    )
