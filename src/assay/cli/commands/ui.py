"""`assay ui`."""

import os
from typing import Annotated

import typer

from assay.cli.options import Invocation, takes
from assay.cli.output.terminal import say


@takes("path", "storage")
def ui(
    called: Invocation,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free port.")] = 8484,
) -> None:
    """Serve the read-only web UI on this machine, protected by a token."""
    from secrets import token_hex

    from assay.web.server import open_server

    chosen = os.environ.get("ASSAY_UI_TOKEN")
    token = chosen or token_hex(24)
    server = open_server(called.project, port, token)
    shown = "$ASSAY_UI_TOKEN" if chosen else token  # one that lasts must stay out of logs
    link = f"http://127.0.0.1:{server.effective_port}/?token={shown}"
    say(f"Assay is at {link} (press Ctrl-C to stop)", "bold")
    server.run()
