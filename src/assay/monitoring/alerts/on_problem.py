"""Runs the `on_problem` command. What it is told goes to its input, and never into its words."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from assay.monitoring.alerts.problems import Problem
from assay.project.project import Project
from assay.project.secrets import conceal_among, redact

PATIENCE_SECONDS = 30
_LOGINS = re.compile(r"""(?:://[^/\s]+/|(?:-u|--user)[ ="']+[^\s:]+:|Bearer )([^\s"';|)]+)""")


def tell(project: Project, standing: Sequence[Problem], news: Sequence[Problem]) -> str:
    """Gives why it failed, if it did."""
    command, new = project.settings.on_problem or "", set(news)
    lines = [f"{project.name}: {p.kind} {p.subject}".rstrip() + f": {p.detail}" for p in news[:20]]
    report = {
        "pipeline": project.name,
        "text": redact("\n".join(lines)),
        "problems": [
            {**one.but(detail=redact(one.detail)).model_dump(mode="json"), "new": one in new}
            for one in standing
        ],
    }
    with TemporaryFile() as said:  # a pipe would wait for whatever it leaves running
        failure = _run(command, project.root, json.dumps(report).encode() + b"\n", said)
        said.seek(0)
        _conceal_logins(command)
        sys.stderr.write(redact(said.read().decode(errors="replace")))
    return failure


def _conceal_logins(command: str | list[str]) -> None:
    """A command that fails may repeat its words, and a webhook's address is its password."""
    for found in _LOGINS.findall(command if isinstance(command, str) else " ".join(command)):
        conceal_among({"secret": found})


def _run(command: str | list[str], folder: Path, report: bytes, said: IO[bytes]) -> str:
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
    except OSError as error:
        return f"The `on_problem` command could not start: {error.strerror}."
    try:
        process.communicate(report, PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return f"The `on_problem` command was ended after {PATIENCE_SECONDS} s."
    code = process.returncode
    return f"The `on_problem` command failed with exit code {code}." if code else ""
