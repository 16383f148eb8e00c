"""The steps of `assay maintain`, in their order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from assay.errors import UsageError
from assay.lake import compaction, expiry
from assay.lake.delta import log_writer
from assay.lake.delta.log_files import log_folder
from assay.lake.journal import copies
from assay.lake.journal.journal import Entry, Stamp
from assay.lake.lake import Lake
from assay.lake.reconcile import Resolution, Resolutions
from assay.lake.state import position_key
from assay.lake.store import Store
from assay.logical import columns
from assay.operations.erase import erase
from assay.operations.maintain import vacuum
from assay.pipeline.compiled import FlowKind
from assay.planner.compiler import Compiler
from assay.planner.provenance import stamp_for
from assay.planner.table_lookup import existing_lake, stored_name
from assay.planner.workspace import open_workspace
from assay.project.project import Project

Expiries = Mapping[tuple[str, str], float]
"""Days, by table and part."""


@dataclass
class MaintenanceResult:
    update: int | None = None
    erasures: int = 0
    expired: dict[str, int] = field(default_factory=dict)
    """Rows, by the table or quarantine that they were in."""
    merged: int = 0
    """How many files fewer the tables have."""
    deleted: int = 0
    freed: int = 0
    notes: list[str] = field(default_factory=list)


def maintain(
    project: Project, now: datetime | None, decisions: Mapping[str, Resolution]
) -> MaintenanceResult:
    lake, done = existing_lake(project), MaintenanceResult()
    by_table = {stored_name(project, lake, name): decision for name, decision in decisions.items()}
    clock = now or datetime.now(timezone.utc)
    stamp = stamp_for(project, lake, "maintain", now, clock, None)
    with lake.writing(Resolutions(by_table, stamp)):
        stamp = stamp.but(update=lake.snapshot.update + 1)
        copies.renew_copies(lake.store, lake.snapshot.number)
        expiries = _expiries(project, lake, clock)
        done.erasures = len(lake.snapshot.unfinished_erasures())
        erase.finish(project, lake, stamp)
        done.expired = _expire_rows(project, lake, stamp, expiries)
        done.merged = _compact(lake, stamp)
        if lake.store.locks.has_readers():
            done.notes.append("A query is running, so no file is deleted this time.")
        else:
            done.deleted, done.freed = _vacuum(lake, stamp, project.settings.retention_days)
        lake.journal.checkpoint(lake.snapshot)
        for table in lake.snapshot.tables.values():
            if lake.store.exists(log_folder(table.location)):
                log_writer.checkpoint(lake.store, table)
    done.update = stamp.update if lake.snapshot.update == stamp.update else None
    done.notes += lake.notes
    return done


def repair_journal(project: Project) -> list[str]:
    """Returns the files that it has restored from their copies."""
    store = Store(project.storage)
    repaired = copies.repair(store)
    existing_lake(project)  # which refuses if the journal lacks its end, and has no copy of it
    return [store.locate(path) for path in repaired]


def _compact(lake: Lake, stamp: Stamp) -> int:
    saved = 0
    for name in list(lake.snapshot.tables):
        with lake.begin(stamp) as transaction:
            saved += compaction.merge(transaction, name, transaction.tables[name].files)
            transaction.rearranged.add(name)
            lake.publish(transaction)
    return saved


def _vacuum(lake: Lake, stamp: Stamp, days: float) -> tuple[int, int]:
    def is_old(entry: Entry) -> bool:
        """A backfill under `--now` is kept for as long as any other update."""
        clock = entry.stamp.clock
        moment = clock if stamp.now or entry.stamp == stamp else max(clock, entry.written_at)
        return moment <= stamp.clock - timedelta(days=days)

    known = vacuum.retention_of(lake, is_old)
    with lake.begin(stamp) as transaction:
        for name in list(transaction.tables):
            lists = {file.path for file in expiry.expire_lists(transaction, name, known.horizon)}
            known.retained -= lists
        if lake.store.shared:  # a restore must not take up files that are about to go
            transaction.swept = max(transaction.swept, known.swept)
        lake.publish(transaction)
    return vacuum.sweep(lake, known)


def _expire_rows(project: Project, lake: Lake, stamp: Stamp, expiries: Expiries) -> dict[str, int]:
    expired = {}
    with lake.begin(stamp) as transaction:
        for (name, part), days in expiries.items():
            if rows := expiry.expire_rows(
                transaction, name, part, stamp.clock - timedelta(days=days)
            ):
                short = project.namespace.shorten(name)
                expired[short if part == columns.ROWS else f"quarantine({short})"] = rows
        lake.publish(transaction)
    return expired


def _expiries(project: Project, lake: Lake, clock: datetime) -> Expiries:
    settings = project.settings
    parts = {columns.ROWS: settings.expire_rows, columns.QUARANTINE: settings.expire_quarantine}
    wanted = {
        (stored_name(project, lake, name), part): days
        for part, tables in parts.items()
        for name, days in tables.items()
    }
    if wanted:
        with open_workspace(project, lake, clock) as workspace:
            for name, part in wanted:
                if cause := _why_cannot_expire(workspace.compiler, name, part):
                    short = project.namespace.shorten(name)
                    raise UsageError(
                        f"The {part} of `{short}` cannot expire: {cause}.",
                        hint=f"Remove it from `expire_{part}` in assay.yml.",
                    )
    return wanted


def _why_cannot_expire(compiler: Compiler, name: str, part: str) -> str:
    """Only a row-by-row stream never needs its old input again. Empty if the rows can expire."""
    table = compiler.tables[name]
    if part == columns.ROWS and not all(flow.lands_directly for flow in table.flows.values()):
        return "only rows that stream directly from a source can expire"
    if part == columns.ROWS and table.unique:
        return "`assay.unique` needs all its keys"
    key = position_key(name, part)
    for other, dataset in compiler.pipeline.datasets.items():
        for flow in compiler.compile(other).flows if dataset.stored else ():
            streams = flow.shape.kind is FlowKind.APPEND and part == columns.ROWS
            if any(scan.key == key for scan in (flow.shape.looked_up if streams else flow.inputs)):
                return f"`{other}` is computed from all of them, and would lose history"
    return ""
