"""`dropDuplicates` keeps the first row of a key, which is wrong if later ones correct it.

The code cannot show that, so this looks at the duplicates that have been quarantined.
"""

from collections.abc import Iterator

from assay.flows.context import PlanningContext
from assay.lake.change_feed import read_files
from assay.logical import build, columns, functions, keys, sorts, tree
from assay.logical.build import alias, call, column, literal
from assay.monitoring.advice.bronze import CLOCKS, WHEN, WHERE
from assay.monitoring.advice.steps import Finding, steps_of
from assay.pipeline.compiled import CompiledTable

_MOST_DUPLICATES = 100_000


def on_duplicates(table: CompiledTable, planning: PlanningContext) -> Iterator[Finding]:
    stored = planning.lake.snapshot.tables.get(table.name)
    node = next(steps_of(table, "deduplicate"), None)
    if node is None or stored is None or not stored.rows(columns.QUARANTINE):
        return
    if sorts.keeps_first_by_sort(node):  # the code has chosen which row stays
        return
    schema = stored.visible_schema()
    written = {name.lower() for name in node.deduplicate.column_names}
    key = [name for name in schema.names if name.lower() in written]
    others = [n for n in schema.names if n not in key and not _is_about_arrival(n, table)]
    if not key or len(key) < len(written) or not others:
        return
    hashes = [
        alias(keys.exact_hash(keys.comparables(schema, names)), name)
        for name, names in (("key", key), ("version", others))
    ]
    rejected, kept = (
        read_files(planning.lake.store, stored.files_of(part), stored.stored_schema(part))
        for part in (columns.QUARANTINE, columns.ROWS)
    )
    repeats = build.where(rejected, call("==", column(columns.REASON), literal("duplicate")))
    repeats = build.renamed(
        build.select(build.limit(repeats, _MOST_DUPLICATES), hashes), ["k", "v"]
    )
    same_version = call("==", column("v"), column("version"))  # Spark has no function `!=`
    differs = [call("==", column("k"), column("key")), call("not", same_version)]
    found = build.join(repeats, build.select(kept, hashes), "left_semi", build.all_of(differs))
    if count := planning.engine.count(found):
        yield Finding(
            "differing-duplicates",
            f"Of its duplicates, {count:,} differ{'s' * (count == 1)} from the row that was kept, "
            "the first to arrive. To keep the latest, use assay.unique with latest_by.",
            tree.place_of(node),
        )


def _is_about_arrival(name: str, table: CompiledTable) -> bool:
    """Such columns differ between any two deliveries of a row."""
    made = (part for node in steps_of(table) for part in tree.walk_expressions(node))
    stamps = {
        part.alias.name[0]
        for part in made
        if part.alias.name and functions.function_name(part.alias.expr) in CLOCKS
    }
    stamps |= {
        one.name[0]
        for node in steps_of(table, "with_columns")
        for one in node.with_columns.aliases
        if functions.function_name(one.expr) in CLOCKS
    }
    return name in stamps or name.startswith("_") or bool(WHEN.search(name) or WHERE.search(name))
