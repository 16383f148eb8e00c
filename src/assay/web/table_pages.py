"""Pages about one table. Its name is a query parameter, as it may hold any character."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

from flask import Blueprint, Response, abort, request
from werkzeug.utils import secure_filename

from assay.engine.python_values import records_of
from assay.errors import AssayError
from assay.monitoring.charts.chart_store import ChartStore
from assay.monitoring.charts.plot_data import charts_of
from assay.monitoring.history.updates import newest_updates
from assay.monitoring.published_code import code_of, column_lineage, published_workspace
from assay.monitoring.rows import row_pages
from assay.monitoring.rows.profile import profiles
from assay.monitoring.rows.value_text import spreadsheet_cell
from assay.monitoring.trace.trace import tracing
from assay.web.site import site

pages = Blueprint("table", __name__, url_prefix="/table")

_ROWS_A_PAGE = 50
_PROFILED_ROWS = 100_000
_TRACED_ROWS = 200
_UPDATES_SEARCHED = 50


@pages.get("/rows")
def rows() -> str:
    table, store = site().table(), site().lake.store
    skip = max(request.args.get("skip", 0, type=int), 0)
    name, text = request.args.get("column", ""), request.args.get("text", "")
    equal = (name, text) if text and name in table.visible_schema().names else None
    with store.locks.reading():
        found = list(islice(row_pages.newest_rows(store, table, skip, equal), _ROWS_A_PAGE + 1))
    more = len(found) > _ROWS_A_PAGE
    return site().page(
        "rows.html", table=table, rows=found[:_ROWS_A_PAGE], more=more, skip=skip, size=_ROWS_A_PAGE
    )


@pages.get("/schema")
def schema() -> str:
    table, lineage, code, problem = site().table(), [], [], None
    try:
        with site().loading_code, published_workspace(site().project, site().lake) as workspace:
            code = code_of(workspace, table.name)
            lineage = column_lineage(workspace, table.name)
    except AssayError as error:
        problem = str(error)
    return site().page("schema.html", table=table, lineage=lineage, code=code, problem=problem)


@pages.get("/profile")
def profile() -> str:
    table, store = site().table(), site().lake.store
    with store.locks.reading():
        found = list(profiles(store, table, _PROFILED_ROWS))
    return site().page("profile.html", table=table, profiles=found)


@pages.get("/charts")
def charts() -> str:
    table, store, key = site().table(), site().lake.store, request.args.get("key") or None
    charts = ChartStore(store, table)
    with store.locks.reading():
        summary = charts.summary()
        drawn = charts_of(charts, summary, key) if summary else []
    drawn.sort(key=lambda chart: (chart.signal is None, not any(chart.values)))
    return site().page("charts.html", table=table, summary=summary, charts=drawn, key=key)


@pages.get("/quarantine")
def quarantine() -> str:
    table, lake, reason = site().table(), site().lake, request.args.get("reason")
    with lake.store.locks.reading():
        found = row_pages.quarantined_rows(lake.store, table, lake.snapshot.tables.values(), reason)
        shown, reasons = list(islice(found, _ROWS_A_PAGE)), row_pages.reasons(lake.store, table)
    return site().page(
        "rejected.html",
        table=table,
        reasons=reasons,
        reason=reason,
        rows=shown,
        verdict=row_pages.REJECT_COLUMNS,
    )


@pages.get("/quarantine.csv")
def export() -> Response:
    table, lake, reason = site().table(), site().lake, request.args.get("reason")
    header = [*row_pages.REJECT_COLUMNS, *table.visible_schema().names]
    found = row_pages.quarantined_rows(lake.store, table, lake.snapshot.tables.values(), reason)

    def chunks() -> Iterator[str]:
        yield "\ufeff"  # without it, Excel takes the text for a legacy encoding
        every = chain([header], found)
        with lake.store.locks.reading():
            while some := list(islice(every, 1_000)):
                chunk = io.StringIO()
                csv.writer(chunk).writerows(map(spreadsheet_cell, row) for row in some)
                yield chunk.getvalue()

    name = secure_filename(f"quarantine-{site().project.namespace.shorten(table.name)}.csv")
    disposition = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(chunks(), mimetype="text/csv", headers=disposition)


@pages.get("/versions")
def versions() -> str:
    table, start = site().table(), request.args.get("start", type=int)
    searched = list(islice(newest_updates(site().lake, start), _UPDATES_SEARCHED))
    own = [update for update in searched if update.version_of(table.name) is not None]
    older = searched[-1].stamp.update - 1 if searched else 0
    return site().page("versions.html", table=table, updates=own, older=older)


@pages.get("/trace")
def trace() -> str:
    table, lake, place = site().table(), site().lake, request.args.get("row", type=int)
    if place is None:
        abort(404, "Choose a row to trace from the table's rows.")
    with site().loading_code, tracing(site().project, lake) as traced:
        row = row_pages.stored_row(lake.store, table, request.args.get("file", ""), place)
        traced.from_rows(table.name, row)
        groups: dict[str, list[dict[str, object]]] = {}
        for one in traced.rows(_TRACED_ROWS):
            groups.setdefault(one.pop("table"), []).append(one)
    return site().page(
        "trace.html",
        table=table,
        row=records_of(row.select(table.visible_schema().names), None)[0],
        groups=groups,
        most=_TRACED_ROWS,
        notes=traced.notes,
    )
