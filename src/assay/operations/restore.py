"""`assay restore`: puts the derived tables back as they were after an update. Landed rows stay."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.compute as pc

from assay.errors import UsageError
from assay.lake import expiry, file_rewrite, inputs, time_travel
from assay.lake.journal.journal import Snapshot, Stamp
from assay.lake.lake import Lake
from assay.lake.state import REPLAY, DataFile, FlowState, TableState, position_key
from assay.lake.transaction import Transaction
from assay.logical import columns
from assay.operations.maintain import vacuum
from assay.planner.provenance import stamp_for
from assay.planner.table_lookup import existing_lake, stored_name
from assay.project.project import Project


@dataclass(frozen=True)
class RestoreResult:
    update: int | None
    """None if there was nothing to change."""
    tables: list[str]
    left: list[str]
    """Derived tables that cannot be restored, as they hold landed rows and have other columns."""
    unread: dict[str, list[str]]
    """For each landing table, the files whose rows the next run reads again."""


def update_of_version(project: Project, written: str, version: int) -> int:
    """The update that made a version of a derived table."""
    lake = existing_lake(project)
    name = stored_name(project, lake, written)
    if lake.snapshot.tables[name].landing:
        raise UsageError(
            f"`{written}` is a landing table, and a restore does not change landing tables.",
            hint="`assay set-aside` removes rows from it, and `assay reload` replaces a file.",
        )
    entry = lake.journal.entry(time_travel.entry_of_version(lake, name, version))
    assert entry
    return entry.stamp.update


def restore(project: Project, update: int, now: datetime | None) -> RestoreResult:
    """It does not load the pipeline's code, which may be what is broken."""
    lake = existing_lake(project)
    with lake.writing():
        clock = now or datetime.now(timezone.utc)
        stamp = stamp_for(project, lake, f"restore --update {update}", now, clock, None)
        return _restore(lake, stamp, update)


def _restore(lake: Lake, stamp: Stamp, update: int) -> RestoreResult:
    if lake.snapshot.unfinished_erasures():
        raise UsageError("An erasure is not finished.", hint="Run `assay maintain` to finish it.")
    entries = lake.journal.entries(up_to=lake.snapshot.number)
    numbers = [entry.number for entry in entries if entry.stamp.update == update]
    if not numbers:
        raise UsageError(
            f"There is no update {update}. The latest is {lake.snapshot.update}.",
            hint="`assay history` lists the updates.",
        )
    then = time_travel.snapshot_at(lake, numbers[-1])
    with lake.begin(stamp) as transaction:
        _undrop(lake, transaction, then)
        derived = [table for table in transaction.tables.values() if not table.landing]
        left = [table.name for table in derived if not _restore_table(transaction, table, then)]
        for name in left:  # it is out of step with the restored tables around it
            _replay(transaction, name)
        _refuse_if_vacuumed(lake, transaction, update)
        for table in transaction.tables.values():
            expiry.refuse_gap(table, transaction.tables)
        unread = _unread(transaction)
        for name in transaction.tables:
            transaction.account_for_files(name)
        entry = lake.publish(transaction)
    changed = [change.table.name for change in entry.changes] if entry else []
    return RestoreResult(stamp.update if entry else None, changed, left, unread)


def _refuse_if_vacuumed(lake: Lake, transaction: Transaction, update: int) -> None:
    """Expired files may still exist while `maintain` is deleting them."""
    if swept := lake.snapshot.swept:
        expired = vacuum.retention_of(lake, lambda entry: entry.number <= swept).expired
        expired -= {file.path for table in transaction.base.tables.values() for file in table.files}
        if any(
            file.path in expired for table in transaction.tables.values() for file in table.files
        ):
            raise UsageError(f"Update {update} has expired.", hint=time_travel.EXPIRED)


def _undrop(lake: Lake, transaction: Transaction, then: Snapshot) -> None:
    """A dropped table comes back with all that it had landed."""
    for name in sorted(then.tables.keys() - transaction.tables.keys()):
        last = time_travel.before_drop(lake, name)
        if last.landing:
            time_travel.require_files(transaction.store, last, list(last.files))
        transaction.put(last)


def _restore_table(transaction: Transaction, now: TableState, then: Snapshot) -> bool:
    old = then.tables.get(now.name) or now.but(files=(), flows={}, parts={}, unique="")
    direct = {name for name, flow in now.flows.items() if flow.lands_directly}
    if direct and old.definition != now.definition:
        return False
    old = _without_expired_lists(transaction, old)
    files = [file for file in old.files if not _is_landed(file.part)]
    time_travel.require_files(transaction.store, old, files)
    sources = [key for table in (old, now) for flow in table.flows.values() for key in flow.sources]
    tags = {columns.flow_tag(name) for name in (*direct, *sources)}
    shared = (columns.ROWS, columns.QUARANTINE) if direct else (columns.QUARANTINE,)
    files = [
        *(file for file in files if not tags or file.part not in shared),
        *(file for file in now.files if _is_landed(file.part)),
    ]
    for part in shared if tags else ():
        files += _rows_of_flows(transaction, old.files_of(part), tags, among=False)
        files += _rows_of_flows(transaction, now.files_of(part), tags, among=True)
    parts = {
        **{name: part for name, part in old.parts.items() if not _is_landed(name)},
        **{name: part for name, part in now.parts.items() if _is_landed(name)},
    }
    same = {file.path for file in files} == {file.path for file in now.files}
    restored = now.but(
        kind=old.kind,
        definition=old.definition,
        unique="" if direct else old.unique,
        files=now.files if same else tuple(files),
        parts=parts,
        flows=dict(_flows(old, now)),
    )
    transaction.put(restored)
    for part in shared if tags else ():
        if {f.path for f in restored.files_of(part)} != {f.path for f in old.files_of(part)}:
            transaction.forget_changes(now.name, part)
    if _deduplicated_erased_rows(transaction, restored, then):
        _replay(transaction, now.name)
    return True


def _flows(old: TableState, now: TableState) -> Iterator[tuple[str, FlowState]]:
    """A flow's positions in tables are restored. Its offsets in sources are not."""
    for name, state in old.flows.items():
        if not state.sources and not now.flows.get(name, state).sources:
            yield name, state
    for name, current in now.flows.items():
        if current.lands_directly:
            yield name, current
        elif current.sources:
            state = old.flows.get(name) or FlowState()
            positions = {key: state.positions.get(key, REPLAY) for key in current.positions}
            yield name, state.but(sources=current.sources, positions=positions)


def _without_expired_lists(transaction: Transaction, table: TableState) -> TableState:
    """Lists of removed rows are deleted sooner than the rows are."""
    for part in list(table.parts):
        lists = table.files_of(columns.removed_from(part))
        if gone := [file for file in lists if not transaction.store.exists(file.path)]:
            table = expiry.without_lists(table, part, gone)
    return table


def _deduplicated_erased_rows(transaction: Transaction, table: TableState, then: Snapshot) -> bool:
    """If so, a row that was dropped as a duplicate of an erased one must be evaluated again."""
    erasures = [one for one in transaction.base.erasures.values() if one.entry > then.number]
    ranks = table.unique or any(part.startswith("keys-") for part in table.parts)
    return bool(ranks) and any(table.name in erasure.tables for erasure in erasures)


def _replay(transaction: Transaction, name: str) -> None:
    flows = transaction.tables[name].flows
    transaction.replay(name, [key for key, flow in flows.items() if not flow.lands_directly])


def _rows_of_flows(
    transaction: Transaction, files: list[DataFile], tags: set[int], among: bool
) -> list[DataFile]:
    def wanted(batch: pa.Table) -> pa.ChunkedArray:
        tagged = pc.is_in(file_rewrite.hidden(batch, columns.FLOW), pa.array(tags, pa.int64()))
        return pc.equal(tagged, among)

    return [
        kept for file in files if (kept := file_rewrite.filtered(transaction, file, wanted)).rows
    ]


def _unread(transaction: Transaction) -> dict[str, list[str]]:
    """It uses the flows from before the restore, as some have no position after it."""
    unread = {}
    for table in transaction.tables.values():
        parts = [columns.ROWS] if table.landing else filter(_is_landed, table.parts)
        keys = {position_key(table.name, part) for part in parts}
        positions = [
            transaction.tables[reader.name].flows.get(name, FlowState()).positions.get(key, 0)
            for reader in transaction.base.tables.values()
            for name, flow in reader.flows.items()
            for key in keys & flow.positions.keys()
        ]
        listed = inputs.read(transaction.store, table, ["name", "entry", "records"])
        since = min(positions, default=transaction.number)
        new = listed.filter((pc.field("entry") > since) & (pc.field("records") > 0))
        unread[table.name] = sorted(set(new["name"].to_pylist()))
    return {name: files for name, files in unread.items() if files}


def _is_landed(part: str) -> bool:
    return part == columns.INPUTS or part.startswith(columns.kept_from(""))
