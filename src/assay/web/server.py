"""Serves the UI, on loopback."""

from importlib.util import find_spec
from typing import Any

from assay.errors import UsageError
from assay.project.project import Project

_EXTRA = ("flask", "plotly", "waitress")


def open_server(project: Project, port: int, token: str) -> Any:
    """It listens already. `run()` serves, and `effective_port` is its port."""
    if not all(map(find_spec, _EXTRA)):
        raise UsageError(
            "The web UI is not installed.", hint="Try: pip install 'assay-lakehouse[ui]'"
        )
    from waitress import create_server

    from assay.web.app import create_app

    app = create_app(project, token)
    try:
        return create_server(app, host="127.0.0.1", port=port, ident="assay")
    except OSError as error:
        raise UsageError(
            f"Port {port} cannot be opened: {error.strerror}.", hint="Choose another with --port."
        ) from error
