"""Expires old rows and old lists of removed rows. Downstream tables keep what they have."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from assay.errors import UsageError
from assay.lake import file_rewrite
from assay.lake.journal.journal import Journal
from assay.lake.parquet import footers
from assay.lake.state import DataFile, TableState, position_key, rows_in
from assay.lake.transaction import Transaction
from assay.logical import columns

Tables = Mapping[str, TableState]


def expire_rows(transaction: Transaction, name: str, part: str, before: datetime) -> int:
    """Rows that landed before this time, and that every flow has read. Returns their number."""
    read = min(_positions(transaction.tables, name, part), default=transaction.number)
    bound = str(footers.as_bound(before))

    def staying(batch: pa.Table) -> pa.ChunkedArray:
        old = pc.less(batch[columns.LANDED], pa.scalar(before, batch[columns.LANDED].type))
        return pc.invert(pc.and_(old, pc.less_equal(batch[columns.ENTRY], read)).fill_null(False))

    table = transaction.tables[name]
    rows, last = 0, table.part(part).expired
    for file in table.files_of(part):
        has_old = str(file.low.get(columns.LANDED, bound)) < bound
        if has_old and (gone := file_rewrite.keep_only(transaction, name, file, staying)):
            last = max(last, _last_expired(transaction, file, staying))
            rows += gone
    if rows:
        transaction.note(name, part, expired=last)
    if part == columns.ROWS:
        transaction.account_for_removal(name, rows)
    return rows


def expire_lists(transaction: Transaction, name: str, up_to: int) -> list[DataFile]:
    """Lists of the rows that were removed up to an entry, unless a flow has yet to read them."""
    expired = []
    for part in list(transaction.tables[name].parts):
        if old := seen_lists(transaction.tables, name, part, up_to):
            transaction.put(without_lists(transaction.tables[name], part, old))
            expired += old
    return expired


def seen_lists(tables: Tables, name: str, part: str, up_to: int) -> list[DataFile]:
    seen = min([up_to, *(p for p in _positions(tables, name, part) if p > 0)])
    lists = tables[name].files_of(columns.removed_from(part))
    return [file for file in lists if file.span(columns.REMOVED_BY)[1] <= seen]


def without_lists(table: TableState, part: str, lists: list[DataFile]) -> TableState:
    """A flow that a restore puts behind these removals is fully recomputed."""
    known, gone = table.part(part), {file.path for file in lists}
    last = max(known.forgotten, *(file.span(columns.REMOVED_BY)[1] for file in lists))
    return table.but(
        files=tuple(file for file in table.files if file.path not in gone),
        parts={**table.parts, part: known.but(forgotten=last)},
    )


def refuse_replay(
    journal: Journal, stored: TableState | None, tables: Tables, flow: str | None = None
) -> None:
    """Before a table, or one of its flows, is rebuilt from its inputs."""
    if stored is None or not rows_in(stored.files):
        return
    for name, state in stored.flows.items():
        for source in with_expired_rows(tables) if flow in (None, name) else ():
            reads = position_key(source.name, columns.ROWS) in state.positions
            if reads and is_older_than_expiry(journal, stored, source):
                raise UsageError(
                    f"Rebuilding `{stored.name}` would lose what was computed from the rows of "
                    f"`{source.name}` that have expired.",
                    hint=f"To accept that: assay run --full-refresh {stored.name} --allow-loss",
                )


def refuse_gap(table: TableState, tables: Tables) -> None:
    """Before a table is put back to where it has yet to read rows that have expired."""
    for source in with_expired_rows(tables):
        key, part = position_key(source.name, columns.ROWS), source.part(columns.ROWS)
        if any(
            flow.positions.get(key, part.expired) < part.expired for flow in table.flows.values()
        ):
            raise UsageError(
                f"`{table.name}` would have to read rows of `{source.name}` that have expired.",
                hint="Choose a later update.",
            )


def with_expired_rows(tables: Tables) -> Iterator[TableState]:
    """The tables that lack rows which have landed since they were last refreshed."""
    for table in tables.values():
        sinces = [source.since for flow in table.flows.values() for source in flow.sources.values()]
        if sinces and table.part(columns.ROWS).expired >= max(min(sinces), 1):
            yield table


def is_older_than_expiry(journal: Journal, table: TableState, source: TableState) -> bool:
    """A table that was made after the last rows expired has never had them."""
    expired = source.part(columns.ROWS).expired
    for change in (change for entry in journal.entries() for change in entry.changes):
        if change.table.id == table.id:
            return True
        if change.table.id == source.id and change.table.part(columns.ROWS).expired == expired:
            return False
    return True


def _positions(tables: Tables, name: str, part: str) -> list[int]:
    key = position_key(name, part)
    own = part not in (columns.ROWS, columns.QUARANTINE)
    flows = [
        flow for t in tables.values() if not own or t.name == name for flow in t.flows.values()
    ]
    return [flow.positions[key] for flow in flows if key in flow.positions]


def _last_expired(transaction: Transaction, file: DataFile, staying: file_rewrite.Mask) -> int:
    rows = transaction.store.read_parquet(file.path, [columns.LANDED, columns.ENTRY])
    return int(pc.max(rows.filter(pc.invert(staying(rows)))[columns.ENTRY]).as_py())
