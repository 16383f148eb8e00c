"""Shows a DataFrame that ends a notebook's cell as a table."""

import sys
from html import escape
from numbers import Number
from typing import Any

from pyspark.sql import DataFrame

from assay.engine.python_values import values_of
from assay.engine.session.user_session import UserSession
from assay.monitoring.rows.value_text import as_text
from assay.project.secrets import redact

_ROWS = 20
_LETTERS = 120


def show_in_notebooks() -> None:
    """IPython passes over `_repr_html_`, as a DataFrame claims to have every attribute."""
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        shell.display_formatter.formatters["text/html"].for_type(DataFrame, _as_html)


def _as_html(data: DataFrame) -> str | None:
    if not isinstance(data.sparkSession, UserSession):
        return None
    found = data.limit(_ROWS + 1).toArrow()
    head = "".join(f"<th>{escape(n)}<br><small>{escape(t)}</small></th>" for n, t in data.dtypes)
    values = [values_of(column)[:_ROWS] for column in found.columns]
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in zip(*values, strict=True))
    more = f"<p>These are the first {_ROWS} rows.</p>" * (found.num_rows > _ROWS)
    # Without these classes, Jupyter would typeset what lies between two dollar signs.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def _cell(value: Any) -> str:
    if value is None:
        return "<td><i>NULL</i></td>"
    text = redact(as_text(value))
    side = "right" if isinstance(value, Number) else "left"
    shown = escape(text[:_LETTERS] + "…" * (len(text) > _LETTERS))
    return f'<td style="text-align: {side}">{shown}</td>'
