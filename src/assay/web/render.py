"""The templates, and how they show values. Whatever a template is given is escaped."""

import json
from dataclasses import asdict
from datetime import datetime
from decimal import Decimal
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from assay.monitoring.charts.plot_data import Chart
from assay.monitoring.rows.value_text import as_text, escape_controls
from assay.project.secrets import redact
from assay.web import layout

_LONGEST = 300


def templates() -> Environment:
    made = Environment(
        loader=PackageLoader("assay.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(
        text=_text, count="{:,}".format, brief=_brief, share=_share, when=_when, plot=_plot
    )
    made.filters.update(zip=zip, pick=lambda names, row: [row.get(name) for name in names])
    made.tests["numeric"] = _is_number
    made.globals.update(NODE_WIDTH=layout.WIDTH, NODE_HEIGHT=layout.HEIGHT)
    return made


def _text(value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else redact(as_text(value))
    return escape_controls(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…")


def _brief(rows: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rows >= 10 * size:
            return (
                f"{rows / size:.0f}{letter}" if rows >= 100 * size else f"{rows / size:.1f}{letter}"
            )
    return f"{rows:,}"


def _share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.3g}%" if whole else "0%"


def _when(moment: datetime) -> str:
    return f"{as_text(moment)[:16]} UTC"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _plot(chart: Chart) -> str:
    """Numbers and times alone, as the chart library reads markup in any text that it is given."""
    shown = {name: value for name, value in asdict(chart).items() if name not in _TEXTS}
    return json.dumps({**shown, "since": chart.signal and chart.signal.since}, default=as_text)


_TEXTS = ("measure", "signal")
