"""One update as a single HTML file, with no script and nothing to fetch."""

from collections.abc import Mapping
from importlib.resources import files
from itertools import islice

from assay.errors import AssayError, UsageError
from assay.lake import time_travel
from assay.lake.state import TableState
from assay.logical import columns
from assay.monitoring.history.flow_graph import flow_edges
from assay.monitoring.history.updates import newest_updates
from assay.monitoring.published_code import audit_results
from assay.monitoring.rows import row_pages
from assay.planner.table_lookup import existing_lake
from assay.project.project import Project
from assay.web.layout import picture_of
from assay.web.render import templates

_SHOWN_ROWS = 10


def report_of(project: Project, number: int | None, *, raw: bool) -> str:
    lake = existing_lake(project)
    update = next(newest_updates(lake, number), None)
    if update is None or number not in (None, update.stamp.update):
        raise UsageError(f"There is no update {number}. The latest is {lake.snapshot.update}.")
    last, store = update.entries[-1].number, lake.store
    tables = (
        lake.snapshot if last == lake.snapshot.number else time_travel.snapshot_at(lake, last)
    ).tables
    try:
        audits = audit_results(project, lake, tables)
    except AssayError:  # its message may quote a row
        audits = None
    gold = [table for table in tables.values() if _is_gold(table, tables, raw=raw)]
    rejecting = [table for table in tables.values() if table.rows(columns.QUARANTINE)]
    with store.locks.reading():
        for table in (*gold, *rejecting):
            time_travel.require_files(
                store, table, table.files_of() + table.files_of(columns.QUARANTINE)
            )
        rows = {t.name: list(islice(row_pages.newest_rows(store, t), _SHOWN_ROWS)) for t in gold}
        reasons = {table.name: row_pages.reasons(store, table) for table in rejecting}
        rejected = {
            t.name: list(islice(row_pages.quarantined_rows(store, t, tables.values(), None), 50))
            for t in (rejecting if raw else ())
        }
    page = templates().get_template("report.html")
    return page.render(
        project=project,
        short=project.namespace.shorten,
        style=files("assay.web").joinpath("static/style.css").read_text(encoding="utf-8"),
        update=update,
        tables=tables,
        picture=picture_of(tables, flow_edges(tables, update.accounts)),
        audits=audits,
        gold=rows,
        reasons=reasons,
        rejected=rejected,
        verdict=row_pages.REJECT_COLUMNS,
    )


def _is_gold(table: TableState, tables: Mapping[str, TableState], *, raw: bool) -> bool:
    """Where no table has that layer, the aggregates that nothing reads stand in."""
    if table.private or (not raw and _holds_raw_rows(table)):
        return False
    if any(other.layer == "gold" for other in tables.values()):
        return table.layer == "gold"
    last = not any(table.name in other.followed() for other in tables.values())
    grouped = any(file.filled(columns.GROUP) for file in table.files_of())
    return last and grouped and not _has_origins(table)


def _holds_raw_rows(table: TableState) -> bool:
    """Rows that have landed in it, or that it has taken one by one from a quarantine."""
    keys = (key for flow in table.flows.values() for key in flow.positions)
    if any(key.startswith(f"{columns.QUARANTINE}:") for key in keys):
        return not any(file.filled(columns.GROUP) for file in table.files_of())
    return table.landing and _has_origins(table)


def _has_origins(table: TableState) -> bool:
    return any(file.filled(columns.INPUT) for file in table.files_of())
