"""Writes for a person. Users' text is never read as markup or as a control sequence."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.text import Text

from assay.errors import AssayError
from assay.monitoring.rows.value_text import for_terminal
from assay.project.redacted_output import verbatim


def console(*, stderr: bool = True) -> Console:
    """It redacts nothing, so a message must come from `plain`."""
    file = verbatim(sys.stderr if stderr else sys.stdout)
    return Console(file=file, markup=False, highlight=False, emoji=False)


def plain(text: str, style: str = "") -> Text:
    return Text(for_terminal(text), style=style)


def say(text: str = "", style: str = "") -> None:
    console().print(plain(text, style), soft_wrap=True)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "yellow")


def show(text: str, style: str = "") -> None:
    """A line of a command's answer, on standard output."""
    console(stderr=False).print(plain(text, style), soft_wrap=True)


def show_error(error: AssayError) -> None:
    where = f"{near(error.place.file)}:{error.place.line}: " if error.place else ""
    message = Text.assemble(("error: ", "bold red"), plain(where, "bold"), plain(error.message))
    console().print(message, soft_wrap=True)
    if error.hint:
        say(error.hint)


def near(file: str) -> str:
    return file.removeprefix(f"{Path.cwd()}{os.sep}")
