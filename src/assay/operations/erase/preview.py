"""What an erasure will remove, and what it cannot."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from assay.lake import expiry, file_rewrite
from assay.lake.erased import erased_list
from assay.lake.state import TableState
from assay.logical import build, columns, keys
from assay.operations.erase.affected_tables import AffectedTables
from assay.operations.erase.matches import (
    Matches,
    negated,
    origin_rows,
    rows_where,
    takes_snapshots,
)
from assay.planner.workspace import Workspace

_SHOWN_ROWS = 20


@dataclass(frozen=True)
class Preview:
    """What an erasure will do. Tables have their short names."""

    sample: pa.Table
    bystanders: pa.Table
    """Some rows of the named table that do not match, and come from the same records."""
    rows: dict[str, int]
    """How many rows that come from the records lie in each table and quarantine."""
    files: dict[str, list[int]]
    """The records, by source file. Assay does not change those files."""
    rebuilt: list[str]
    restarted: list[str]
    """The streaming tables among them, by their full names."""
    unrestorable: list[str]
    """Tables whose old versions can no longer be read or restored."""
    warnings: list[str] = field(default_factory=list)


def preview_of(
    workspace: Workspace, table: TableState, where: str, found: Matches, affected: AffectedTables
) -> Preview:
    lake, shorten = workspace.planning.lake, workspace.planning.namespace.shorten
    rows: dict[str, int] = {}
    spared = erased_list.spared(found.listed)
    for name, stored in lake.snapshot.tables.items():
        for part, label in ((columns.ROWS, "{}"), (columns.QUARANTINE, "quarantine({})")):
            files = [f for f in stored.files_of(part) if erased_list.may_hold(f, found.listed)]
            count = sum(file.rows - file_rewrite.count(lake.store, file, spared) for file in files)
            count += found.without_origin if (name, part) == (table.name, columns.ROWS) else 0
            rows |= {label.format(shorten(name)): count} if count else {}
    records: dict[str, set[int]] = {}
    for row in found.listed.drop_null().to_pylist():
        records.setdefault(row["name"], set()).add(row[columns.RECORD])
    mixed = affected.tables - affected.traceable
    return Preview(
        sample=_sample(workspace, table, where),
        bystanders=_sample(workspace, table, negated(where), found.listed),
        rows=rows,
        files={name: sorted(numbers) for name, numbers in records.items()},
        rebuilt=sorted(map(shorten, mixed & lake.snapshot.tables.keys() - found.owners)),
        restarted=affected.restarted,
        unrestorable=sorted(map(shorten, mixed)),
        warnings=list(_warnings(workspace, found, affected)),
    )


def _sample(
    workspace: Workspace, table: TableState, where: str, origins: pa.Table | None = None
) -> pa.Table:
    """Of the table and its quarantine. With `origins`, only rows that come from those."""
    parts = []
    for part in (columns.ROWS, columns.QUARANTINE):
        files = [
            f for f in table.files_of(part) if origins is None or erased_list.may_hold(f, origins)
        ]
        rows = rows_where(workspace, table, part, files, where)
        if origins is not None:
            origin = [*map(build.column, columns.ORIGIN)]
            rows = keys.matching(rows, origin, origin_rows(origins), columns.ORIGIN)
        parts.append(build.select(rows, table.visible_schema().names))
    return workspace.planning.engine.collect(build.limit(build.union(parts), _SHOWN_ROWS))


def _warnings(workspace: Workspace, found: Matches, affected: AffectedTables) -> Iterator[str]:
    tables, shorten = workspace.planning.lake.snapshot.tables, workspace.planning.namespace.shorten
    store = workspace.planning.lake.store
    if found.without_origin:
        yield "Some rows have lost their origins, so a full refresh would land them again."
    for name in sorted(found.missed - found.owners):
        yield f"`{shorten(name)}` parses the same files differently. Erase the rows there too."
    for name in affected.not_replayable:
        yield f"`{shorten(name)}` has rows of a flow that no longer runs. Fully refresh it."
    for name in sorted(affected.tables & tables.keys()):
        if target := tables[name].definition.properties.get("assay.sink"):
            yield f"Assay cannot clean the sink {target}, which `{shorten(name)}` sends rows to."
        if any(one.where for one in erased_list.orders_left(store, tables[name], found.listed)):
            yield f"Other rows of `{shorten(name)}` keep the reasons given to `set-aside`."
        if name not in found.owners and takes_snapshots(workspace, tables[name]):
            yield (
                f"`{shorten(name)}` has past snapshots that cannot be traced to their inputs. "
                f"Erase the rows there too: assay erase {shorten(name)} --where ..."
            )
    for table in expiry.with_expired_rows(tables):
        if table.name in affected.tables:
            short = shorten(table.name)
            yield f"Rows of `{short}` have expired. Erase in the tables that read it too."
