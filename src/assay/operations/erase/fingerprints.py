"""Takes the fingerprints of records that are about to be erased, so that none can land again."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from secrets import token_hex

import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.contract import Split
from assay.engine.python_values import records_of
from assay.errors import AssayError
from assay.flows.landing.erased_records import fingerprints, label_of
from assay.lake import inputs
from assay.lake.erased import erased_files, erased_list
from assay.lake.erased.erased_list import Erased, fingerprint
from assay.lake.inputs import Landing
from assay.lake.state import TableState
from assay.lake.store import Store
from assay.logical import columns, operators, tree
from assay.operations.erase.matches import Matches
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.resolve.source_reads import OpenRead
from assay.planner.workspace import Workspace


def with_fingerprints(workspace: Workspace, found: Matches) -> pa.Table:
    """The list for the lake to keep."""
    compiler, lake = workspace.compiler, workspace.planning.lake
    listed, salt = erased_list.records(found.listed), token_hex(16)
    known: dict[tuple[int, int], Erased] = {}
    for name in sorted(
        found.owners & lake.snapshot.tables.keys() & compiler.pipeline.datasets.keys()
    ):
        for flow in compiler.compile(name).flows:
            for read in flow.reads.values():
                table = lake.snapshot.tables[name]
                for one in _of_read(lake.store, table, flow, read, listed, salt):
                    known[one.input, one.record] = one
    return erased_list.listing([known.get((one.input, one.record), one) for one in listed])


def _of_read(
    store: Store,
    table: TableState,
    flow: CompiledFlow,
    read: OpenRead,
    listed: list[Erased],
    salt: str,
) -> Iterator[Erased]:
    landings = inputs.matching(store, table, read.key, "name", [o.name for o in listed if o.name])
    numbers, latest = {one.input for one in landings}, {one.name: one for one in landings}
    own: dict[str, list[Erased]] = defaultdict(list)
    for one in listed:
        if one.name and one.input in numbers:
            own[one.name].append(one)
    unchanged = _unchanged(store, table, read, latest) if own else {}
    for name, records in own.items():
        taken: dict[int, str] = {}
        if name in unchanged:
            taken, others = _from_file(read, unchanged[name], {o.record for o in records}, salt)
            like = records[0]._replace(source=label_of(read), salt=salt)
            erased_files.keep_others(store, like, others)
        taken = taken or _from_lake(store, table, flow, read, records, salt)
        for one in records:
            yield one._replace(
                source=label_of(read),
                version=latest[name].version,
                digest=latest[name].digest,
                columns=read.schema.json(),
                salt=salt,
                fingerprint=taken.get(one.record, ""),
            )


def _unchanged(
    store: Store, table: TableState, read: OpenRead, latest: dict[str, Landing]
) -> dict[str, Split]:
    """Those of the files whose landed records still stand in their places, each as a whole."""
    if read.source.numbers_records or read.state is None:
        return {}
    if not read.request.streaming:
        splits = (split for split in read.splits if split.name in latest)
        return {p.name: p for p in splits if p.version == latest[p.name].version}
    offsets = inputs.offsets(store, table, read.key, read.state.since)
    since = read.source.discover(offsets)
    changed = {file.name for file in since.held}
    changed |= {p.name for p in since.splits if not p.resumes}
    whole = read.source.discover(
        {name: offset for name, offset in offsets.items() if name not in latest}
    )
    return {p.name: p for p in whole.splits if p.name in latest and p.name not in changed}


def _from_file(
    read: OpenRead, split: Split, records: Set[int], salt: str
) -> tuple[dict[int, str], Sequence[int]]:
    """The fingerprints of these records, and short hashes of the file's others."""
    taken, others = {}, array("q")
    with suppress(AssayError):  # a file that cannot be read must not stand in an erasure's way
        for item in fingerprints(read.source, split, read.schema, salt):
            if isinstance(item, tuple) and item[0] in records:
                taken[item[0]] = item[1]
            elif isinstance(item, tuple):
                others.append(erased_files.short(item[1]))
        return taken, others
    return {}, ()


def _from_lake(
    store: Store,
    table: TableState,
    flow: CompiledFlow,
    read: OpenRead,
    records: list[Erased],
    salt: str,
) -> dict[int, str]:
    """For a file that has changed or gone, where the lake holds its records as they came."""
    part = columns.ROWS if flow.lands_directly else columns.kept_from(read.key)
    intact = not flow.lands_directly or _passes_through(table, flow, read)
    files = table.files_of(part) + table.files_of(columns.aside_from(part))
    listed = erased_list.listing(records)
    spared, taken = erased_list.spared(listed), {}
    for file in (*files, *table.files_of(columns.QUARANTINE)):
        if not erased_list.may_hold(file, listed):
            continue
        as_it_came = intact and (flow.lands_directly or file in files)
        with store.open_parquet(file.path) as opened:
            for batch in opened.iter_batches():
                for row in records_of(batch.filter(pc.invert(spared(batch))), None):
                    if row.get(columns.RAW) is not None:
                        taken[row[columns.RECORD]] = fingerprint(salt, [row[columns.RAW]])
                    elif as_it_came:
                        values = [row.get(name) for name in read.schema.names]
                        taken[row[columns.RECORD]] = fingerprint(salt, values)
    return taken


def _passes_through(table: TableState, flow: CompiledFlow, read: OpenRead) -> bool:
    """Whether the table has every column of the source, untouched."""
    stored = {field.name: field.dataType for field in table.visible_schema()}
    nodes = list(tree.walk(flow.plan))
    aliases = [alias for node in nodes for alias in node.with_columns.aliases]
    aliases += [part.alias for node in nodes for part in node.project.expressions]
    made = {name.lower() for alias in aliases for name in alias.name}
    return {tree.kind(node) for node in nodes} <= operators.KEEPS_RECORDS and all(
        stored.get(field.name) == field.dataType and field.name.lower() not in made
        for field in read.schema
    )
